#include <fmt/format.h>

#include "findings.h"
#include "progress_line.h"
#include "terminal.h"

namespace russet::cli {
namespace {

class FixCommand : public RulesCommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Repair what would fail on a device",
                       "russet fix model.mlpackage --data samples -o fixed.mlpackage");
    add_model(arguments, model_);
    arguments.text("-o,--output", "OUT.mlpackage", output_, "Where to write the result",
                   Need::required);
    arguments.choice("--min-confidence", options_.min_confidence,
                     "Leave the findings that are less sure as they are");
    declare_common(arguments, options_.check);
    add_force(arguments, options_.force);
  }

  Exit run() override {
    ProgressLine progress(quiet_);
    options_.check.progress = progress.callback();
    const FixReport report = fix(model_, data_.open().get(), output_, options_);
    progress.clear();
    if (json_) print(to_json(report) + "\n");
    if (!json_ && !quiet_) print_report(report);
    if (!report.not_compared_because.empty()) {
      print_warning("the result was not compared with the original: " +
                    report.not_compared_because);
    }
    for (const std::string& note : report.upgrade_notes) print_warning(note);
    for (const std::string& reason : report.not_checked) {
      print_warning("the result could not be checked: " + reason);
    }
    return report.passed ? Exit::done : Exit::check_failed;
  }

 private:
  void print_report(const FixReport& report) const {
    std::vector<Entry> changed;
    std::vector<Entry> left;
    for (const auto& [finding, outcome] : report.changed) {
      changed.push_back({&finding, "Fixed: " + outcome});
    }
    for (const auto& [finding, outcome] : report.remaining) {
      left.push_back({&finding, fmt::format("Not fixed: {}. Remedy: {}", outcome, finding.remedy)});
    }
    print_entries(changed, all_);
    print_entries(left, all_);
    print_line(fmt::format("Wrote {} with {}; in it, {}", output_,
                           format_count(std::ssize(changed), "change"), count_levels(left)));
    if (report.samples_compared > 0) {
      print_line("It agrees with the original on " +
                 format_count(report.samples_compared, "sample"));
    }
  }

  std::string output_;
  FixOptions options_;
};

const Registration fix_command(80, "fix", make<FixCommand>);

}  // namespace
}  // namespace russet::cli
