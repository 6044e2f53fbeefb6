#include "russet/parity.h"

#include <fmt/format.h>

#include <cmath>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "russet/error.h"
#include "terminal.h"

namespace russet::cli {
namespace {

std::string finding_in(const ParityResult& result) {
  if (!result.error.empty()) return result.error;
  if (result.snr == INFINITY) return "identical";
  return fmt::format("'{}' has an SNR of {:.1f} dB; median sample {:.1f}, worst {:.1f}",
                     result.output, result.snr.value_or(NAN), result.median_snr.value_or(NAN),
                     result.worst_snr.value_or(NAN));
}

void print_parity(const ParityReport& report) {
  Table model;
  Table probes;
  for (const ParityResult& result : report.results) {
    if (result.question.empty()) {
      model.push_back({result.unit, result.agrees ? "agrees" : "differs", finding_in(result)});
    } else if (!result.agrees) {
      probes.push_back({result.unit, result.name, result.question, result.error});
    }
  }
  print_heading("The model, against " + report.machine);
  print_table(model);
  print_heading(probes.empty() ? "Every probe agrees" : "Probes that differ");
  print_table(probes);
  print_line(report.passed ? "Passed" : "Failed");
}

class ParityCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Check Russet against Core ML on a Mac",
                       "russet parity record model.mlpackage --data samples -o parity");
    arguments.text("ACTION", "", action_,
                   "record writes a folder to run on a Mac; replay compares what it stored there",
                   Need::required);
    arguments.text("PATH", "", path_, "The model to record, or the folder to replay",
                   Need::required);
    arguments.text("-o,--output", "DIR", output_, "Where to record");
    data_.declare(arguments, Need::optional);
    arguments.integer("--max-samples", record_.max_samples, 1, 1 << 19, "How many to record");
    add_function(arguments, record_.function);
    add_force(arguments, record_.force);
    arguments.number("--min-snr", "DB", replay_.min_snr,
                     "A replay fails unless every output is this close on every compute unit");
    add_threads(arguments, replay_.threads);
    add_device(arguments, replay_.device);
    add_json(arguments, json_);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    if (action_ == "record") return record();
    if (action_ == "replay") return replay();
    throw Error(ErrorCode::bad_argument,
                fmt::format("the action must be record or replay, not '{}'", action_));
  }

 private:
  Exit record() {
    const std::unique_ptr<SampleSource> samples = data_.open();
    if (!samples || output_.empty()) {
      throw Error(ErrorCode::bad_argument, "recording needs --data and --output");
    }
    if (json_) throw Error(ErrorCode::bad_argument, "--json is for replay");
    ProgressLine progress(quiet_);
    record_.progress = progress.callback();
    const int64_t count = record_parity(path_, *samples, output_, record_);
    progress.clear();
    if (quiet_) return Exit::done;
    print_line(fmt::format("Wrote {} with {}. On a Mac, run its run_on_mac.py, and then replay it.",
                           output_, format_count(count, "sample")));
    return Exit::done;
  }

  Exit replay() {
    if (data_.open() || !output_.empty()) {
      throw Error(ErrorCode::bad_argument, "--data and --output are for record");
    }
    ProgressLine progress(quiet_);
    replay_.progress = progress.callback();
    const ParityReport report = replay_parity(path_, replay_);
    progress.clear();
    if (json_) print(to_json(report) + "\n");
    if (!json_ && !quiet_) print_parity(report);
    return report.passed ? Exit::done : Exit::check_failed;
  }

  std::string action_;
  std::string path_;
  std::string output_;
  DataArguments data_;
  RecordOptions record_;
  ReplayOptions replay_;
  bool json_ = false;
  bool quiet_ = false;
};

const Registration parity_command(85, "parity", make<ParityCommand>);

}  // namespace
}  // namespace russet::cli
