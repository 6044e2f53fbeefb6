#include "findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "russet/internal/reports.h"
#include "terminal.h"

namespace russet::cli {
namespace {

void print_group(const std::vector<Entry>& group, bool all) {
  constexpr size_t kMostShown = 5;
  const Finding& first = *group[0].finding;
  print_heading(fmt::format("{}: {} [{}, {} confidence]", to_string(first.level),
                            to_string(first.severity), first.rule, to_string(first.confidence)));
  const size_t shown = all ? group.size() : std::min(group.size(), kMostShown);
  for (size_t i = 0; i < shown; ++i) {
    const Finding& finding = *group[i].finding;
    const std::string place = place_of(finding);
    print_line(fmt::format("  {}{}{}{}", place, place.empty() ? "" : ": ", finding.cause,
                           finding.sample.empty() ? "" : " (on " + finding.sample + ")"));
  }
  if (shown < group.size()) {
    print_line(fmt::format("  and {} more, which --all lists", group.size() - shown));
  }
  print_line("  " + group[0].advice);
}

}  // namespace

void print_entries(std::vector<Entry> entries, bool all) {
  while (!entries.empty()) {
    const Entry first = entries[0];
    const auto rest =
        std::stable_partition(entries.begin(), entries.end(), [&](const Entry& entry) {
          return entry.finding->rule == first.finding->rule && entry.advice == first.advice &&
                 entry.finding->confidence == first.finding->confidence;
        });
    print_group({entries.begin(), rest}, all);
    entries.erase(entries.begin(), rest);
  }
}

std::string count_levels(const std::vector<Entry>& entries) {
  std::string text;
  for (const Level level : {Level::error, Level::warning, Level::note}) {
    const auto count = std::count_if(entries.begin(), entries.end(), [&](const Entry& entry) {
      return entry.finding->level == level;
    });
    if (count > 0) text += (text.empty() ? "" : ", ") + format_count(count, to_string(level));
  }
  return text.empty() ? "no known rule matched" : text;
}

void RulesCommand::declare_common(Arguments& arguments, CheckOptions& options) {
  data_.declare(arguments, Need::optional);
  arguments.text("--target", "OS", options.target, "The oldest system to load on, such as iOS17");
  arguments.words("--silence", "ID", options.silence, "Rules to leave out");
  arguments.choice<std::optional<Level>>("--fail-on", options.fail_on,
                                         {{"error", Level::error},
                                          {"warning", Level::warning},
                                          {"note", Level::note},
                                          {"never", std::nullopt}},
                                         "The lowest level of finding that exits 1");
  arguments.flag("--all", all_, "List every finding of a rule, not just the first few");
  add_function(arguments, options.function);
  add_threads(arguments, options.threads);
  add_device(arguments, options.device);
  add_json(arguments, json_);
  add_quiet(arguments, quiet_);
}

}  // namespace russet::cli
