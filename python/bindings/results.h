#pragma once

#include <string>
#include <type_traits>

#include "russet/internal/spelling.h"
#include "values.h"

namespace russet::python {

/// A result as plain Python values: a struct that lists its fields becomes a dict, and a vector a
/// list.
template <typename T>
nb::object to_python(T& value) {
  if constexpr (HasFields<T>) {
    nb::dict fields;
    for_each_field(value, [&](std::string_view name, auto& field) {
      fields[to_text(name)] = to_python(field);
    });
    return fields;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return to_text(value);
  } else if constexpr (std::is_enum_v<T>) {
    return to_text(to_string(value));
  } else if constexpr (requires { value.has_value(); }) {
    return value ? to_python(*value) : nb::none();
  } else if constexpr (requires { value.begin(); }) {
    nb::list items;
    for (auto& item : value) items.append(to_python(item));
    return items;
  } else {
    return nb::cast(value);
  }
}

}  // namespace russet::python
