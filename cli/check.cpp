
#include "russet/check.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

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
    add_markdown(arguments, markdown_);
  }

  Exit run() override {
    choose_output(json_, markdown_);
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
    const std::string verdict = fmt::format(
        "{} {}: {}{}", model_, to_string(report.result), count_levels(entries),
        report.samples > 0
            ? ", on " + format_count(report.samples, text_.path.empty() ? "sample" : "window")
            : "; overflows show only with --data or --text");
    // A page is read from its top, and a terminal from its end.
    if (markdown_) print_heading(verdict);
    print_entries(entries, all_);
    for (const std::string& reason : report.not_checked) print_line("Not checked: " + reason);
    if (quiet_) return;
    std::ranges::for_each(report.placement, [&](const Placement& it) { print_placement(it); });
    if (!markdown_) print_line(verdict);
  }

  void print_placement(const Placement& placement) const {
    constexpr size_t kOpsShown = 2;
    size_t excluded = 0;
    for (const Fallback& fallback : placement.fallbacks) excluded += fallback.ops.size();
    print_line(fmt::format("Neural Engine{}: known limits exclude {} of {}, with {}",
                           placement.function.empty() ? "" : ", " + placement.function, excluded,
                           format_count(placement.ops, "op"),
                           format_count(placement.crossings, "crossing")));
    for (const Fallback& fallback : placement.fallbacks) {
      const std::span shown(fallback.ops.data(),
                            std::min(all_ ? SIZE_MAX : kOpsShown, fallback.ops.size()));
      print_line(fmt::format(
          "  {} for {} ({} confidence; {}): {}{}", format_count(std::ssize(fallback.ops), "op"),
          fallback.cause, to_string(fallback.confidence), fallback.source, fmt::join(shown, ", "),
          shown.size() < fallback.ops.size() ? ", ..." : ""));
    }
  }

  bool markdown_ = false;
  Text text_;
  CheckOptions options_;
};

const Registration check_command(70, "check", make<CheckCommand>);

}  // namespace
}  // namespace russet::cli
