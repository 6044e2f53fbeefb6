#include "cpu/bindings.h"

#include <unordered_map>

namespace russet::cpu {
namespace {

constexpr void (*kFamilies[])(Bindings&) = {
    bind_activation_ops,    bind_binary_ops,    bind_compression_ops,    bind_convolution_ops,
    bind_generation_ops,    bind_indexing_ops,  bind_linear_algebra_ops, bind_list_ops,
    bind_normalization_ops, bind_pooling_ops,   bind_quantization_ops,   bind_random_ops,
    bind_recurrent_ops,     bind_reduction_ops, bind_resampling_ops,     bind_reshaping_ops,
    bind_slicing_ops,       bind_sorting_ops,   bind_state_ops,          bind_unary_ops,
};

}  // namespace

Binding find_binding(std::string_view op) {
  static const auto by_name = [] {
    Bindings bindings;
    for (const auto bind : kFamilies) bind(bindings);
    std::unordered_map<std::string_view, Binding> table;
    for (const Bindings::Entry& entry : bindings.entries_) table.emplace(entry.op, entry.binding);
    return table;
  }();
  const auto found = by_name.find(op);
  return found == by_name.end() ? nullptr : found->second;
}

}  // namespace russet::cpu
