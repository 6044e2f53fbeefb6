#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "base/fail.h"

namespace russet::data {

/// Parses users' JSON, and throws an Error if it is malformed. `keep(depth, event, value)` is
/// nlohmann's parser callback.
template <typename Keep>
nlohmann::json parse_json(std::string_view text, const Keep& keep) {
  // Copying and printing a value recurse.
  constexpr int kDeepest = 32;
  try {
    return nlohmann::json::parse(
        text, [&](int depth, nlohmann::json::parse_event_t event, nlohmann::json& value) {
          if (depth > kDeepest) fail(ErrorCode::bad_data, "the JSON is nested too deeply");
          return keep(depth, event, value);
        });
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    constexpr size_t kLongestCause = 200;
    fail(ErrorCode::bad_data, "bad JSON: {}", cause.substr(cause.find(']') + 2, kLongestCause));
  }
}

inline nlohmann::json parse_json(std::string_view text) {
  return parse_json(text, [](auto&&...) { return true; });
}

}  // namespace russet::data
