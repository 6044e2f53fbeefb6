#pragma once

#include <string_view>
#include <vector>

namespace russet {

/// The parts of a list such as "a|b" or "a, b".
inline std::vector<std::string_view> split_names(std::string_view list) {
  constexpr std::string_view kSeparators = "|, ";
  std::vector<std::string_view> names;
  for (size_t start = 0; start < list.size();) {
    const size_t end = list.find_first_of(kSeparators, start);
    names.push_back(list.substr(start, end - start));
    start = list.find_first_not_of(kSeparators, end);
  }
  return names;
}

/// Calls `visit(name, field)` for each field that a struct lists with RUSSET_FIELDS.
template <typename Struct, typename Visit>
void for_each_field(Struct& object, const Visit& visit) {
  object.visit_fields([&](std::string_view list, auto&... fields) {
    const std::vector<std::string_view> names = split_names(list);
    auto name = names.begin();
    (visit(*name++, fields), ...);
  });
}

template <typename T>
concept HasFields = requires(T object) {
  object.visit_fields([](auto&&...) {});
};

}  // namespace russet
