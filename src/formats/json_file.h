#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "base/fail.h"

namespace russet::formats {

/// Parses `text` and returns `read(json)`. Syntax errors, missing keys and wrong types become
/// errors that mention `name`.
template <typename Read>
auto read_json(std::string_view text, std::string_view name, Read&& read) {
  try {
    return read(nlohmann::json::parse(text));
  } catch (const nlohmann::json::parse_error& error) {
    fail(ErrorCode::bad_model, "{} is not valid JSON at byte {}", name, error.byte);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view what = error.what();
    fail(ErrorCode::bad_model, "{} is damaged:{}", name, what.substr(what.find(']') + 1));
  }
}

}  // namespace russet::formats
