
#include "russet/check.h"

#include <fmt/core.h>

#include "command.h"
#include "findings.h"
#include "progress_line.h"
#include "terminal.h"

namespace russet::cli {
namespace {

class CheckCommand : public RulesCommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Find what would fail on a device",
                       "russet check model.mlpackage --target iOS17 --data samples");
    add_model(arguments, model_);
    add_text(arguments, text_, Need::optional);
    declare_common(arguments, options_);
  }

  Exit run() override {
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    const std::unique_ptr<SampleSource> samples = data_.open();
    const CheckReport report = has_text(text_, samples.get())
                                   ? check_text(model_, text_, options_)
                                   : check(model_, samples.get(), options_);
    progress.clear();
    json_ ? print(to_json(report) + "\n") : print_report(report);
    return report.passed ? Exit::done : Exit::check_failed;
  }

 private:
  void print_report(const CheckReport& report) const {
    std::vector<Entry> entries;
    for (const Finding& finding : report.findings) {
      entries.push_back({&finding, "Remedy: " + finding.remedy});
    }
    print_entries(entries, all_);
    if (quiet_) return;
    print_line(fmt::format(
        "{}: {}{}", model_, count_levels(entries),
        report.samples > 0
            ? ", on " + format_count(report.samples, text_.path.empty() ? "sample" : "window")
            : "; overflows show only with --data or --text"));
  }

  Text text_;
  CheckOptions options_;
};

const Registration check_command(70, "check", make<CheckCommand>);

}  // namespace
}  // namespace russet::cli
