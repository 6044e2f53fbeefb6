#include "russet/quantize.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "rewrite_report.h"
#include "task_report.h"

namespace russet::cli {
namespace {

/// "53 conv, 1 linear"
std::string count_by_type(const std::vector<OpOutcome>& ops, bool OpOutcome::*quantized) {
  std::map<std::string, int> counts;
  for (const OpOutcome& op : ops) {
    if (op.*quantized) ++counts[op.type];
  }
  std::string text;
  for (const auto& [type, count] : counts) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, type);
  }
  return text.empty() ? "none" : text;
}

void print_overview(const QuantizeReport& report) {
  Table rows = size_rows(report);
  rows.push_back({"Activations", count_by_type(report.ops, &OpOutcome::activations_quantized)});
  rows.push_back({"Weights", count_by_type(report.ops, &OpOutcome::weights_quantized)});
  if (report.int8_share) {
    // Rounded down, so that 100% means all.
    rows.push_back({"In int8", fmt::format("{:.1f}% of conv and linear multiply-adds",
                                           std::floor(*report.int8_share * 1000) / 10)});
  }
  if (report.zero_points > 0 || report.added_muls > 0) {
    rows.push_back({"Added", fmt::format("{}, {}", format_count(report.zero_points, "zero point"),
                                         format_count(report.added_muls, "mul"))});
  }
  if (report.samples > 0) rows.push_back({"Samples", std::to_string(report.samples)});
  print_table(rows);
}

void print_check(const QuantizeReport& report) {
  const bool has_trial = !report.held_out.empty();
  Table rows;
  for (const OutputAccuracy& output : has_trial ? report.held_out : report.outputs) {
    rows.push_back({qualified(output.function, output.name), describe(output)});
  }
  if (rows.empty()) return;
  print_heading("Against the original, on " +
                format_count(has_trial ? report.samples_held_out : report.samples_checked,
                             has_trial || report.target ? "held-out sample" : "sample"));
  print_table(rows);
}

class QuantizeCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Quantize a model's weights and activations to integers",
                       "russet quantize model.mlpackage --data samples -o small.mlpackage");
    add_model(arguments, model_);
    arguments.text("-o,--output", "OUT.mlpackage", output_, "Where to write the result",
                   Need::required);
    data_.declare(arguments, Need::optional);
    add_weights(arguments, options_.weights, options_.granularity, options_.block_size);
    arguments.choice("--rounding", options_.rounding,
                     "How int4 weights are rounded; auto is gptq if there is data");
    arguments.choice("--activations", options_.activations,
                     "What activations become; none needs no data");
    arguments.flag("--int8-io", options_.int8_io, "Make inputs and outputs int8 too, for iOS26");
    declare_recipe(arguments);
    arguments.flag("--no-check", options_.check, "Do not compare the result with the original");
    add_config(arguments, options_.config);
    add_function(arguments, options_.function);
    add_threads(arguments, options_.threads);
    add_device(arguments, options_.device);
    add_force(arguments, options_.force);
    add_json(arguments, json_);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    const QuantizeReport report = quantize(model_, data_.open().get(), output_, options_);
    progress.clear();
    if (json_) print(to_json(report) + "\n");
    if (report.target && !report.target->met) {
      print_error(describe_miss(report, *report.target) + "; nothing was written");
      return Exit::check_failed;
    }
    print_cautions(report);
    if (json_ || quiet_) return Exit::done;
    print_heading(fmt::format("Wrote {} in {}", output_, format_seconds(report.seconds)));
    print_overview(report);
    print_remarks("Weights", report.ops, &OpOutcome::weight_format);
    print_remarks("Skipped", report.ops, &OpOutcome::skipped_because);
    print_not_done(report.not_done);
    print_check(report);
    if (report.task) print_task(*report.task);
    print_line("");
    print_line(report.conclusion);
    return Exit::done;
  }

 private:
  std::string describe_miss(const QuantizeReport& report, const TargetOutcome& target) const {
    if (report.task && report.task->agreement < options_.min_agreement) {
      return fmt::format("an agreement of {} cannot be met: with one op quantized {}",
                         format_share(options_.min_agreement.value_or(0)), report.task->summary);
    }
    return fmt::format(
        "an SNR of {} dB cannot be met: with one op quantized it is {:.1f} dB, and "
        "{:.1f} in the median sample",
        options_.min_snr.value_or(0), target.snr.value_or(NAN), target.median_snr.value_or(NAN));
  }

  void declare_recipe(Arguments& arguments) {
    arguments.choice("--method", options_.method, "How the ranges of activations are chosen");
    arguments.number("--percentile", "P", options_.percentile, "For that method");
    const auto step = [&](const std::string& name, std::optional<bool>& value,
                          const std::string& help) {
      arguments.choice(name, value, {{"auto", std::nullopt}, {"on", true}, {"off", false}}, help);
    };
    step("--equalize", options_.equalize, "Even out channels between layers");
    step("--smooth", options_.smooth, "Even out channels after norms and other float ops");
    step("--correct-bias", options_.correct_bias, "Cancel the mean error of each channel");
    add_all_products(arguments, options_.all_products);
    arguments.texts("--stats", "FILE", options_.stats, "Statistics from russet calibrate");
    arguments.number("--min-snr", "DB", options_.min_snr,
                     "Leave in float the fewest ops that keep every output this close");
    arguments.number("--min-agreement", "FRACTION", options_.min_agreement,
                     "The same, for the agreement of the task's answers");
    add_task(arguments, options_.judging);
  }

  std::string model_;
  std::string output_;
  DataArguments data_;
  QuantizeOptions options_;
  bool json_ = false;
  bool quiet_ = false;
};

const Registration quantize_command(30, "quantize", make<QuantizeCommand>);

}  // namespace
}  // namespace russet::cli
