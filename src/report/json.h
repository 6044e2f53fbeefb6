#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace russet {

using Json = nlohmann::ordered_json;

/// The `version` of every report. Raised when a field changes its meaning or goes, but not when one
/// is added.
inline constexpr int kJsonVersion = 1;

/// A model's text need not be UTF-8, and only ASCII is sure to do nothing to a terminal.
inline std::string text_of(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace russet
