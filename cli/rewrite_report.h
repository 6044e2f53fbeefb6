#pragma once

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "russet/quantize.h"
#include "terminal.h"

// The parts of a summary that the commands which write a compressed model share.

namespace russet::cli {

/// The size and the minimum OS, after and before.
template <typename Report>
Table size_rows(const Report& report) {
  const double ratio =
      static_cast<double>(report.bytes_after) / static_cast<double>(report.bytes_before);
  const bool os_rose = report.minimum_os_after != report.minimum_os_before;
  return {{"Size", fmt::format("{}, from {} ({:.2f}x)", format_bytes(report.bytes_after),
                               format_bytes(report.bytes_before), ratio)},
          {"Minimum OS",
           report.minimum_os_after + (os_rose ? ", raised from " + report.minimum_os_before : "")}};
}

/// Counts the ops by their type and by a remark, unless that is empty.
template <typename Outcome>
void print_remarks(std::string_view heading, const std::vector<Outcome>& ops,
                   std::string Outcome::*remark) {
  std::map<std::pair<std::string, std::string>, std::vector<const Outcome*>> groups;
  for (const Outcome& op : ops) {
    if (!(op.*remark).empty()) groups[{op.type, op.*remark}].push_back(&op);
  }
  Table rows;
  for (const auto& [kind, members] : groups) {
    const std::string first = qualified(members[0]->function, members[0]->name);
    rows.push_back({fmt::format("{} {}", members.size(), kind.first), kind.second,
                    fmt::format("({}{})", first, members.size() > 1 ? ", ..." : "")});
  }
  if (rows.empty()) return;
  print_heading(heading);
  print_table(rows);
}

inline std::string describe(const OutputAccuracy& output) {
  if (output.agreement) return fmt::format("{:.0f}% the same", *output.agreement * 100);
  if (!output.snr) return "its shape differs";
  if (*output.snr == INFINITY) return "identical";
  return fmt::format("SNR {:.1f} dB; median sample {:.1f}, worst {:.1f}", *output.snr,
                     output.median_snr.value_or(NAN), output.worst_snr.value_or(NAN));
}

inline void print_not_done(const std::vector<std::string>& sentences) {
  if (!sentences.empty()) print_heading("Not done");
  for (const std::string& sentence : sentences) print_line("  " + sentence);
}

/// Warns on standard error, whatever else is printed.
template <typename Report>
void print_cautions(const Report& report) {
  for (const std::string& caution : report.cautions) print_warning(caution);
}

}  // namespace russet::cli
