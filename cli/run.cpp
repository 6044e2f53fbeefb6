#include "russet/run.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "russet/error.h"
#include "russet/internal/reports.h"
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
  if (is_sequence(scores)) {
    const auto list = [](const auto& items) {
      std::vector<std::string> first;
      for (size_t i = 0; i < std::min(items.size(), kMostLabels); ++i)
        first.push_back(summarize(items[i]));
      return fmt::format("[{}{}]", fmt::join(first, ", "),
                         first.size() < items.size() ? ", ..." : "");
    };
    return std::visit(list, scores.labels);
  }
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

void print_result(const SampleResult& result) {
  Table rows;
  bool has_scores = false;
  for (const auto& [name, output] : result.outputs) {
    rows.push_back({name, std::visit([](const auto& value) { return summarize(value); }, output)});
    has_scores |= std::holds_alternative<Scores>(output);
  }
  print_heading(result.sample);
  print_table(rows);
  if (has_scores) return;
  rows.clear();
  for (const auto& [label, score, box] : result.found) {
    rows.push_back({"found", label, fmt::format("{:.4g}", score)});
    if (box)
      rows.back().push_back(fmt::format("at {:.0f}, {:.0f}, size {:.0f} x {:.0f}", (*box)[0],
                                        (*box)[1], (*box)[2], (*box)[3]));
  }
  print_table(rows);
}

/// Holds results in an unnamed file, so that a run that fails prints no half of its JSON.
class JsonResults {
 public:
  void add(const SampleResult& result) {
    const std::string line = (std::exchange(is_first_, false) ? "\n" : ",\n") + to_json(result);
    check(file_ && std::fputs(line.c_str(), file_.get()) >= 0);
  }

  void print_all(const RunReport& report) const {
    check(std::fseek(file_.get(), 0, SEEK_SET) == 0);
    print(json_before_results(report));
    std::string piece(size_t{1} << 16U, 0);
    while (const size_t size = std::fread(piece.data(), 1, piece.size(), file_.get()))
      print({piece.data(), size});
    check(std::ferror(file_.get()) == 0);
    print("\n]}\n");
  }

 private:
  static void check(bool is_done) {
    if (!is_done) throw Error(ErrorCode::system, "cannot keep the results in a temporary file");
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
  bool is_first_ = true;
};

class RunCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Run a model on samples",
                       "russet run model.mlpackage --data photos --resize crop -o results.npz");
    add_model(arguments, model_);
    data_.declare(arguments, Need::required);
    arguments.text("-o,--output", "FILE", options_.output,
                   "Write the outputs to an .npz or a .csv instead of summarizing them");
    arguments.flag("--names", options_.names, "Add the samples' names to the .npz");
    arguments.text("--output-dir", "DIR", options_.output_dir,
                   "Write images and masks as PNG files, and draw boxes");
    arguments.each("--tap", "NAME", options_.model.tap, "Return this inner tensor too");
    arguments.integer("--max-samples", max_samples_, 1, 1 << 30, "Use only the first N samples");
    add_task(arguments, options_.judging);
    add_json(arguments, json_);
    add_precision(arguments, options_.model.precision);
    add_function(arguments, options_.model.function);
    add_from_stage(arguments, options_.model.from_stage);
    add_threads(arguments, options_.model.threads);
    add_device(arguments, options_.model.device);
    add_force(arguments, options_.force);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    std::optional<JsonResults> results;
    const std::string written =
        options_.output + (options_.output.empty() || options_.output_dir.empty() ? "" : " and ") +
        options_.output_dir;
    if (json_) {
      options_.on_sample = [&all = results.emplace()](const SampleResult& result) {
        all.add(result);
      };
    } else if (written.empty()) {
      options_.on_sample = [&](const SampleResult& result) {
        progress.clear();
        print_result(result);
      };
    }
    const RunReport report = russet::run(model_, *data_.open(max_samples_), options_);
    progress.clear();
    if (report.warning) print_warning(*report.warning);
    if (results) {
      results->print_all(report);
    } else if (!quiet_) {
      if (report.recognised) print_line("Read as " + *report.recognised);
      print_line(fmt::format("Ran {} in {}{}", format_count(report.samples, "sample"),
                             format_seconds(report.seconds),
                             written.empty() ? "" : ", and wrote " + written));
    }
    return Exit::done;
  }

 private:
  std::string model_;
  DataArguments data_;
  RunOptions options_;
  int max_samples_ = 0;
  bool json_ = false;
  bool quiet_ = false;
};

const Registration run_command(20, "run", make<RunCommand>);

}  // namespace
}  // namespace russet::cli
