#pragma once

#include <functional>
#include <type_traits>

#include "ir/use_def.h"
#include "russet/quantize.h"

namespace russet::optimize {

/// The entry under the name of the op or of its first output; null if there is none.
template <typename T>
const T* find_by_name(const ByOp<T>& table, const ir::Function& function, const ir::Operation& op) {
  auto found = table.by_name.find(op.name);
  if (found == table.by_name.end() && !op.outputs.empty()) {
    found = table.by_name.find(function[op.outputs[0]].name);
  }
  return found == table.by_name.end() ? nullptr : &found->second;
}

/// The entry under the op's name, else that under its type, else `table.all`.
template <typename T>
const T& for_op(const ByOp<T>& table, const ir::Function& function, const ir::Operation& op) {
  if (const T* named = find_by_name(table, function, op)) return *named;
  const auto typed = table.by_type.find(op.type);
  return typed != table.by_type.end() ? typed->second : table.all;
}

/// The entry under the weight's own name, else that of the op that reads it.
template <typename T>
const T& for_weight(const ByOp<T>& table, const ir::Function& function, const ir::UseDef& uses,
                    ir::ValueId weight, const ir::Operation& reader) {
  const ir::Operation* definition = uses.producer(weight);
  const T* named = definition != nullptr ? find_by_name(table, function, *definition) : nullptr;
  return named != nullptr ? *named : for_op(table, function, reader);
}

/// Visits `all`, and the entry of each type and name.
template <typename Table, typename Visit>
void for_each_entry(Table& table, const Visit& visit) {
  visit(table.all);
  for (auto& entry : table.by_type) visit(entry.second);
  for (auto& entry : table.by_name) visit(entry.second);
}

template <typename T, typename Predicate>
bool any_entry(const ByOp<T>& table, const Predicate& holds) {
  bool found = false;
  for_each_entry(table, [&](const T& entry) { found = found || std::invoke(holds, entry); });
  return found;
}

/// A table with the same keys, and each entry converted.
template <typename T, typename Convert>
auto map_entries(const ByOp<T>& table, const Convert& convert) {
  ByOp<std::decay_t<std::invoke_result_t<Convert, const T&>>> result{
      std::invoke(convert, table.all)};
  for (const auto& [type, entry] : table.by_type)
    result.by_type.emplace(type, std::invoke(convert, entry));
  for (const auto& [name, entry] : table.by_name)
    result.by_name.emplace(name, std::invoke(convert, entry));
  return result;
}

}  // namespace russet::optimize
