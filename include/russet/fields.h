#pragma once

#include <string_view>

// How the command and the Python package find options and results by name.
//
// An enumeration that users spell has a function `spellings(value)` beside it, which gives the
// names of all its values in their order, joined by '|'.

/// Lists the fields of a struct. `visit_fields(visit)` then calls `visit("a, b", a, b)`.
#define RUSSET_FIELDS(...)                              \
  template <typename Visit>                             \
  void visit_fields(Visit&& visit) {                    \
    visit(std::string_view(#__VA_ARGS__), __VA_ARGS__); \
  }
