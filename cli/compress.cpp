#include "russet/compress.h"

#include <algorithm>
#include <utility>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "rewrite_report.h"
#include "russet/error.h"
#include "russet/internal/numbers.h"
#include "task_report.h"

namespace russet::cli {
namespace {

/// "0.5" or "2:4"
void parse_pruning(std::string_view text, Pruning& pruning) {
  const size_t colon = text.find(':');
  const bool is_valid = colon == std::string_view::npos
                            ? read_number(text, pruning.fraction.emplace())
                            : read_number(text.substr(0, colon), pruning.n) &&
                                  read_number(text.substr(colon + 1), pruning.m) && pruning.m > 0;
  if (is_valid) return;
  throw Error(
      ErrorCode::bad_argument,
      fmt::format("--prune takes a fraction such as 0.5, or N:M such as 2:4, not '{}'", text));
}

void print_overview(const CompressReport& report, bool is_text) {
  Table rows = size_rows(report);
  if (report.bits_per_weight > 0) {
    rows.push_back(
        {"Bits a weight", fmt::format("{:.2f}, with tables and scales", report.bits_per_weight)});
  }
  if (report.samples > 0) {
    rows.push_back({"Calibrated on", format_count(report.samples, is_text ? "window" : "sample")});
  }
  if (!report.config.empty()) rows.push_back({"Config", report.config});
  print_table(rows);
}

void print_loss(const CompressReport& report, bool is_text) {
  Table rows;
  for (const LayerLoss& layer : report.worst_layers) {
    rows.push_back(
        {qualified(layer.function, layer.name), fmt::format("{:.1f} dB", layer.snr), layer.change});
  }
  if (!rows.empty()) {
    print_heading("Worst layers, on the data that they were fitted to");
    print_table(rows);
  }
  if (!report.loss) {
    if (report.samples > 0) print_line("The loss was not measured: there was no data to hold out.");
    return;
  }
  const CompressLoss& loss = *report.loss;
  rows.clear();
  if (loss.kl_mean && loss.perplexity_before && loss.perplexity_after) {
    rows = {
        {"Mean KL divergence", fmt::format("{:.4f}", *loss.kl_mean)},
        {"Perplexity", fmt::format("{:.2f}, from {:.2f} ({:+.1f}%)", *loss.perplexity_after,
                                   *loss.perplexity_before,
                                   100 * (*loss.perplexity_after / *loss.perplexity_before - 1))}};
  }
  for (const OutputAccuracy& output : loss.outputs) {
    rows.push_back({qualified(output.function, output.name), describe(output)});
  }
  print_heading("Against the original, on " +
                format_count(loss.samples, is_text ? "held-out window" : "held-out sample"));
  print_table(rows);
  if (loss.task) print_task(*loss.task);
}

class CompressCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Palettize, prune or decompress a model's weights, or turn it into fp16",
                       "russet compress model.mlpackage --palettize 4 -o small.mlpackage");
    add_model(arguments, model_);
    arguments.text("-o,--output", "OUT", output_,
                   "Where to write the result: an .mlpackage, or a folder for a language model's",
                   Need::required);
    data_.declare(arguments, Need::optional);
    add_text(
        arguments, text_, Need::optional,
        "Calibrate on the first N samples or windows (default: 128 samples, or 32,768 tokens)");
    arguments.choice("--palettize", options_.palettize.bits,
                     {{"1", 1}, {"2", 2}, {"3", 3}, {"4", 4}, {"6", 6}, {"8", 8}},
                     "Store weights as indices of so many bits into a k-means table");
    arguments.integer("--group-size", options_.palettize.group_size, 1, 1 << 30,
                      "Output channels that share a table (default: all)");
    arguments.choice("--channel-scales", options_.palettize.channel_scales,
                     {{"auto", std::nullopt}, {"on", true}, {"off", false}},
                     "Give a palette a scale for each output channel; auto does with data");
    arguments.number("--bits", "AVERAGE", options_.bits,
                     "With data: choose each weight's form, for so many bits a weight");
    arguments.text("--size", "BYTES", size_,
                   "The same, for an output of at most this size, such as 400M");
    arguments.number(
        "--min-agreement", "FRACTION", options_.min_agreement,
        "Write nothing unless held-out answers agree so far; alone, find the fewest bits that do");
    add_task(arguments, options_.judging);
    arguments.text("--save-config", "FILE", options_.save_config,
                   "Where to write that choice (default: OUT.config.yaml)");
    arguments.text("--prune", "FRACTION|N:M", pruning_,
                   "Drop this share of each weight, or the N least of every M input channels");
    arguments.integer("--prune-block", options_.prune.block, 1, 1 << 30,
                      "Output channels that are pruned together (default: 1)");
    add_weights(arguments, options_.weights, options_.granularity, options_.block_size);
    arguments.flag("--fp16", options_.fp16, "Turn fp32 ops and weights into fp16");
    arguments.flag("--decompress", options_.decompress, "First expand compressed weights");
    add_config(arguments, options_.config);
    add_threads(arguments, options_.threads);
    add_device(arguments, options_.device);
    add_force(arguments, options_.force);
    add_json(arguments, json_);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    if (!pruning_.empty()) parse_pruning(pruning_, options_.prune);
    if (!size_.empty()) options_.size = parse_size(size_, "--size");
    options_.max_samples = std::exchange(text_.max_samples, 0);
    const std::unique_ptr<SampleSource> samples = data_.open();
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    const CompressReport report = has_text(text_, samples.get())
                                      ? compress_text(model_, text_, output_, options_)
                                      : compress(model_, samples.get(), output_, options_);
    progress.clear();
    print_cautions(report);
    if (json_) print(to_json(report) + "\n");
    if (!report.missed.empty()) {
      print_error(report.missed + "; nothing was written");
      return Exit::check_failed;
    }
    if (json_ || quiet_) return Exit::done;
    print_heading(fmt::format("Wrote {} in {}", output_, format_seconds(report.seconds)));
    print_overview(report, !text_.path.empty());
    print_remarks("Changed", report.ops, &CompressOutcome::change);
    print_remarks("Skipped", report.ops, &CompressOutcome::skipped_because);
    print_not_done(report.not_done);
    const auto is_changed = [](const CompressOutcome& op) { return !op.change.empty(); };
    if (std::none_of(report.ops.begin(), report.ops.end(), is_changed)) {
      print_line("Nothing was changed.");
    }
    print_loss(report, !text_.path.empty());
    if (!report.warnings.empty()) print_heading("On a device");
    for (const std::string& warning : report.warnings) print_line("  " + warning);
    print_line("");
    print_line(report.conclusion);
    return Exit::done;
  }

 private:
  std::string model_;
  std::string output_;
  std::string pruning_;
  std::string size_;
  DataArguments data_;
  Text text_;
  CompressOptions options_;
  bool json_ = false;
  bool quiet_ = false;
};

const Registration compress_command(50, "compress", make<CompressCommand>);

}  // namespace
}  // namespace russet::cli
