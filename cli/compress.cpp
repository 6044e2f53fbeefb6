#include "russet/compress.h"

#include <algorithm>
#include <charconv>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "rewrite_report.h"
#include "russet/error.h"

namespace russet::cli {
namespace {

template <typename T>
bool parse(std::string_view text, T& number) {
  const char* end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, number);
  return result.ec == std::errc() && result.ptr == end;
}

/// "0.5" or "2:4"
void parse_pruning(std::string_view text, Pruning& pruning) {
  const size_t colon = text.find(':');
  const bool is_valid = colon == std::string_view::npos
                            ? parse(text, pruning.fraction.emplace())
                            : parse(text.substr(0, colon), pruning.n) &&
                                  parse(text.substr(colon + 1), pruning.m) && pruning.m > 0;
  if (is_valid) return;
  throw Error(
      ErrorCode::bad_argument,
      fmt::format("--prune takes a fraction such as 0.5, or N:M such as 2:4, not '{}'", text));
}

class CompressCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Palettize, prune or decompress a model's weights, or turn it into fp16",
                       "russet compress model.mlpackage --palettize 4 -o small.mlpackage");
    add_model(arguments, model_);
    arguments.text("-o,--output", "OUT.mlpackage", output_, "Where to write the result",
                   Need::required);
    arguments.choice("--palettize", options_.palettize.bits,
                     {{"1", 1}, {"2", 2}, {"3", 3}, {"4", 4}, {"6", 6}, {"8", 8}},
                     "Store weights as indices of so many bits into a k-means table");
    arguments.integer("--group-size", options_.palettize.group_size, 1, 1 << 30,
                      "Output channels that share a table (default: all)");
    arguments.text("--prune", "FRACTION|N:M", pruning_,
                   "Drop this share of each weight, or the N least of every M input channels");
    arguments.integer("--prune-block", options_.prune.block, 1, 1 << 30,
                      "Output channels that are pruned together (default: 1)");
    add_weights(arguments, options_.weights, options_.granularity, options_.block_size);
    arguments.flag("--fp16", options_.fp16, "Turn fp32 ops and weights into fp16");
    arguments.flag("--decompress", options_.decompress, "First expand compressed weights");
    add_config(arguments, options_.config);
    add_threads(arguments, options_.threads);
    add_force(arguments, options_.force);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    if (!pruning_.empty()) parse_pruning(pruning_, options_.prune);
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    const CompressReport report = compress(model_, output_, options_);
    progress.clear();
    if (quiet_) return Exit::done;
    print_heading(fmt::format("Wrote {} in {}", output_, format_seconds(report.seconds)));
    print_table(size_rows(report));
    print_remarks("Changed", report.ops, &CompressOutcome::change);
    print_remarks("Skipped", report.ops, &CompressOutcome::skipped_because);
    print_not_done(report.not_done);
    const auto is_changed = [](const CompressOutcome& op) { return !op.change.empty(); };
    if (std::none_of(report.ops.begin(), report.ops.end(), is_changed)) {
      print_line("Nothing was changed.");
    }
    return Exit::done;
  }

 private:
  std::string model_;
  std::string output_;
  std::string pruning_;
  CompressOptions options_;
  bool quiet_ = false;
};

const Registration compress_command(50, "compress", make<CompressCommand>);

}  // namespace
}  // namespace russet::cli
