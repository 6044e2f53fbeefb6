#include "russet/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "terminal.h"

namespace russet::cli {
namespace {

constexpr size_t kMostValues = 10;
constexpr size_t kMostLabels = 5;

std::string summarize(const std::string& text) { return text; }
std::string summarize(int64_t number) { return std::to_string(number); }
std::string summarize(double number) { return fmt::format("{:.5g}", number); }

std::string summarize_values(const Tensor& tensor) {
  const Tensor wide = tensor.as(DType::fp64);
  const std::span<const double> values = wide.values<double>();
  const int digits = is_float(tensor.dtype()) ? 5 : 19;
  if (values.size() <= kMostValues) return fmt::format("{:.{}g}", fmt::join(values, " "), digits);

  double min = INFINITY;
  double max = -INFINITY;
  double sum = 0;
  size_t finite = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    min = std::min(min, value);
    max = std::max(max, value);
    sum += value;
    ++finite;
  }
  if (finite == 0) return "no value is finite";
  std::string text = fmt::format("min {:.{}g}, mean {:.5g}, max {:.{}g} at {}", min, digits,
                                 sum / static_cast<double>(finite), max, digits,
                                 std::find(values.begin(), values.end(), max) - values.begin());
  if (finite < values.size()) text += fmt::format("; {} not finite", values.size() - finite);
  return text;
}

std::string summarize(const Tensor& tensor) {
  return fmt::format("{} {}  {}", dtype_name(tensor.dtype()), to_string(tensor.shape()),
                     summarize_values(tensor));
}

std::string summarize(const Image& image) { return "image, " + summarize(image.pixels); }

std::string summarize(const Scores& scores) {
  std::vector<size_t> order(scores.values.size());
  std::iota(order.begin(), order.end(), 0);
  // A NaN comes first, so that it is seen.
  const auto rank = [&](size_t i) {
    return std::isnan(scores.values[i]) ? INFINITY : scores.values[i];
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return rank(a) > rank(b); });
  order.resize(std::min(order.size(), kMostLabels));
  std::vector<std::string> parts;
  for (const size_t i : order) {
    const auto label = [i](const auto& labels) { return summarize(labels[i]); };
    parts.push_back(fmt::format("{} ({:.4g})", std::visit(label, scores.labels), scores.values[i]));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void print_result(const Sample& sample, const Features& outputs) {
  Table rows;
  for (const auto& [name, output] : outputs) {
    rows.push_back({name, std::visit([](const auto& value) { return summarize(value); }, output)});
  }
  print_heading(sample.name);
  print_table(rows);
}

class RunCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Run a model on samples",
                       "russet run model.mlpackage --data photos --resize crop -o results.npz");
    add_model(arguments, model_);
    data_.declare(arguments, Need::required);
    arguments.text("-o,--output", "FILE.npz", options_.output,
                   "Write the outputs here instead of summarizing them");
    add_precision(arguments, options_.model.precision);
    add_function(arguments, options_.model.function);
    add_threads(arguments, options_.model.threads);
    add_force(arguments, options_.force);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    if (options_.output.empty()) {
      options_.on_result = [&](const Sample& sample, const Features& outputs) {
        progress.clear();
        print_result(sample, outputs);
      };
    }
    const RunReport report = russet::run(model_, *data_.open(), options_);
    progress.clear();
    if (report.warning) print_warning(*report.warning);
    if (!quiet_) {
      print_line(fmt::format("Ran {} in {}{}", format_count(report.samples, "sample"),
                             format_seconds(report.seconds),
                             options_.output.empty() ? "" : ", and wrote " + options_.output));
    }
    return Exit::done;
  }

 private:
  std::string model_;
  DataOptions data_;
  RunOptions options_;
  bool quiet_ = false;
};

const Registration run_command(20, "run", make<RunCommand>);

}  // namespace
}  // namespace russet::cli
