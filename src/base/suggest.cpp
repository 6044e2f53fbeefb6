#include "base/suggest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace russet {
namespace {

/// Levenshtein's distance, ignoring case.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j]));
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view wrong, const std::vector<std::string_view>& names) {
  if (names.empty()) return "there are none";
  const std::string_view nearest =
      *std::min_element(names.begin(), names.end(), [&](std::string_view a, std::string_view b) {
        return edit_distance(wrong, a) < edit_distance(wrong, b);
      });
  if (2 * edit_distance(wrong, nearest) <= std::max(wrong.size(), nearest.size())) {
    return fmt::format("did you mean '{}'?", nearest);
  }
  if (names.size() > 24) return fmt::format("the nearest of {} is '{}'", names.size(), nearest);
  std::string list;
  for (const std::string_view name : names) {
    list += fmt::format("{}'{}'", list.empty() ? "" : ", ", name);
  }
  return "use " + std::string(names.size() > 1 ? "one of " : "") + list;
}

}  // namespace russet
