#pragma once

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace russet {

using Json = nlohmann::ordered_json;

/// The `version` of every report. Raised when a field changes its meaning or goes, but not when one
/// is added.
inline constexpr int kJsonVersion = 1;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// JSON has no infinity, and a script should be able to compare any SNR with a number.
inline Json snr_json(std::optional<double> snr) {
  constexpr double kLargest = 999;
  return snr ? Json(std::clamp(*snr, -kLargest, kLargest)) : Json();
}

/// Like an SNR, a figure that is infinite stays a number.
inline double capped(double figure) { return std::min(figure, std::numeric_limits<double>::max()); }

/// A model's text need not be UTF-8, and only ASCII is sure to do nothing to a terminal.
inline std::string text_of(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace russet
