#include "russet/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "terminal.h"

namespace russet::cli {
namespace {

constexpr size_t kMostOps = 20;

std::string milliseconds(double seconds) { return fmt::format("{:.3f} ms", seconds * 1e3); }

void print_times(std::string_view heading, const std::vector<OpTime>& ops, double total) {
  Table rows;
  for (size_t i = 0; i < std::min(ops.size(), kMostOps); ++i) {
    const OpTime& op = ops[i];
    const double rate = static_cast<double>(op.flops) / op.seconds / 1e9;
    rows.push_back({op.type, milliseconds(op.seconds),
                    fmt::format("{:.1f}%", 100 * op.seconds / total),
                    op.flops > 0 ? fmt::format("{:.0f} GFLOP/s", rate) : "", op.name});
  }
  print_heading(heading);
  print_table(rows);
}

void print_profile(const std::vector<OpTime>& ops) {
  std::vector<OpTime> types;
  double total = 0;
  for (const OpTime& op : ops) {
    auto type = std::find_if(types.begin(), types.end(),
                             [&](const OpTime& seen) { return seen.type == op.type; });
    if (type == types.end()) type = types.insert(type, {.type = op.type});
    type->seconds += op.seconds;
    type->flops += op.flops;
    total += op.seconds;
  }
  std::sort(types.begin(), types.end(),
            [](const OpTime& a, const OpTime& b) { return a.seconds > b.seconds; });
  print_times("Time by type of op", types, total);
  print_times("Slowest ops", ops, total);
  Table crossings;
  for (const OpTime& op : ops) {
    if (op.type.starts_with("(to "))
      crossings.push_back({op.type, milliseconds(op.seconds), op.name});
  }
  if (crossings.empty()) return;
  print_heading("Crossings, each with the op beside it");
  print_table(crossings);
}

void print_report(const BenchReport& report) {
  if (const std::optional<TokenRates>& rates = report.tokens) {
    print_heading("Tokens a second, as the median of " + format_count(report.runs, "run"));
    print_table({{"prompt", fmt::format("{:.1f}", rates->prompt_tokens_per_second),
                  format_count(rates->prompt_tokens, "token")},
                 {"decoding", fmt::format("{:.1f}", rates->decode_tokens_per_second),
                  format_count(rates->new_tokens, "token")}});
  }
  print_heading(report.tokens ? "Latency of a new token"
                              : "Latency over " + format_count(report.runs, "run"));
  print_table({{"least", milliseconds(report.min_seconds)},
               {"median", milliseconds(report.p50_seconds)},
               {"90th percentile", milliseconds(report.p90_seconds)},
               {"99th percentile", milliseconds(report.p99_seconds)}});
  print_heading("Start-up and memory");
  print_table({{"load", milliseconds(report.load_seconds)},
               {"first run", milliseconds(report.first_run_seconds)},
               {"peak memory", format_bytes(report.peak_memory_bytes)}});
  if (!report.ops.empty()) print_profile(report.ops);
}

class BenchCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Time a model on this machine", "russet bench model.mlpackage --profile");
    add_model(arguments, model_);
    data_.declare(arguments, Need::optional);
    arguments.integer("--runs", options_.runs, 0, std::numeric_limits<int>::max(),
                      "How many runs to time; 0 is as many as fill two seconds");
    arguments.integer("--prompt-tokens", options_.prompt_tokens, 1, 1 << 30,
                      "Time a language model on a prompt of this length (default: 256)");
    arguments.integer("--new-tokens", options_.new_tokens, 1, 1 << 30,
                      "And on so many tokens after it (default: 64)");
    arguments.flag("--profile", options_.profile, "Show the time and speed of each op");
    add_precision(arguments, options_.model.precision);
    add_function(arguments, options_.model.function);
    add_from_stage(arguments, options_.model.from_stage);
    add_threads(arguments, options_.model.threads);
    add_device(arguments, options_.model.device);
    add_json(arguments, json_);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    const BenchReport report = bench(model_, data_.open().get(), options_);
    progress.clear();
    json_ ? print(to_json(report) + "\n") : print_report(report);
    return Exit::done;
  }

 private:
  std::string model_;
  DataArguments data_;
  BenchOptions options_;
  bool json_ = false;
  bool quiet_ = false;
};

const Registration bench_command(90, "bench", make<BenchCommand>);

}  // namespace
}  // namespace russet::cli
