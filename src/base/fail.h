#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "russet/dtype.h"
#include "russet/error.h"
#include "russet/shape.h"

namespace russet {

[[noreturn]] void throw_formatted(ErrorCode code, fmt::string_view format, fmt::format_args args);

template <typename Format>
fmt::string_view format_text(const Format& format) {
#if FMT_VERSION >= 100000
  return format.get();
#else
  return format;
#endif
}

/// Throws an Error. Messages start in lower case, and say what was found and what was needed.
template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw_formatted(code, format_text(format), fmt::make_format_args(args...));
}

/// Throws ErrorCode::bad_model unless `condition` holds.
template <typename... Args>
void require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition)
    throw_formatted(ErrorCode::bad_model, format_text(format), fmt::make_format_args(args...));
}

/// The same, with ErrorCode::bad_argument.
template <typename... Args>
void require_argument(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition)
    throw_formatted(ErrorCode::bad_argument, format_text(format), fmt::make_format_args(args...));
}

/// Throws for a system call that has just set errno: "PATH: cannot ACTION: reason". A path that
/// is missing or forbidden is ErrorCode::bad_argument; anything else is ErrorCode::system.
[[noreturn]] void fail_errno(std::string_view action, const std::string& path);

/// Calls `work`, and adds `place` to any Error that leaves it.
template <typename Work>
decltype(auto) at_place(const Place& place, Work&& work) {
  try {
    return work();
  } catch (Error& error) {
    error.locate(place);
    throw;
  }
}

}  // namespace russet

template <>
struct fmt::formatter<russet::DType> : formatter<string_view> {
  auto format(russet::DType dtype, format_context& context) const {
    return formatter<string_view>::format(russet::dtype_name(dtype), context);
  }
};

template <>
struct fmt::formatter<russet::Shape> : formatter<string_view> {
  auto format(const russet::Shape& shape, format_context& context) const {
    return formatter<string_view>::format(russet::to_string(shape), context);
  }
};
