#pragma once

#include <string_view>
#include <vector>

#include "cpu/lowering.h"

namespace russet::cpu {

/// Says how this processor runs an op that has passed its shape rule. It is not called if all the
/// outputs are empty, though inputs may be.
using Binding = void (*)(const ops::Call& call, Lowering& plan);

class Bindings {
 public:
  /// One binding serves every version of an op.
  void add(std::string_view op, Binding binding) { entries_.push_back({op, binding}); }

 private:
  friend Binding find_binding(std::string_view op);
  struct Entry {
    std::string_view op;
    Binding binding;
  };
  std::vector<Entry> entries_;
};

/// Null if there is none.
Binding find_binding(std::string_view op);

// Each of these is defined by the file of its name in bindings/.
void bind_activation_ops(Bindings& bindings);
void bind_binary_ops(Bindings& bindings);
void bind_compression_ops(Bindings& bindings);
void bind_convolution_ops(Bindings& bindings);
void bind_generation_ops(Bindings& bindings);
void bind_indexing_ops(Bindings& bindings);
void bind_linear_algebra_ops(Bindings& bindings);
void bind_list_ops(Bindings& bindings);
void bind_normalization_ops(Bindings& bindings);
void bind_pooling_ops(Bindings& bindings);
void bind_quantization_ops(Bindings& bindings);
void bind_random_ops(Bindings& bindings);
void bind_recurrent_ops(Bindings& bindings);
void bind_reduction_ops(Bindings& bindings);
void bind_resampling_ops(Bindings& bindings);
void bind_reshaping_ops(Bindings& bindings);
void bind_slicing_ops(Bindings& bindings);
void bind_sorting_ops(Bindings& bindings);
void bind_state_ops(Bindings& bindings);
void bind_unary_ops(Bindings& bindings);

}  // namespace russet::cpu
