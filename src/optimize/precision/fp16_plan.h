#pragma once

#include <set>

#include "optimize/recipe/outcomes.h"

namespace russet::optimize {

inline bool is_fp32(const ir::Value& value) {
  return value.type.is_float_tensor() && value.type.dtype == DType::fp32;
}

/// The fp32 ops that can compute in fp16, by their first outputs. Notes each op that has fp32
/// values.
std::set<ir::ValueId> choose_fp16_ops(const ir::Function& function, const Recipe& recipe,
                                      const Recorder& recorder);

/// Whether an op that was chosen takes this fp32 parameter as fp16.
bool takes_fp16(const ir::Function& function, const ir::Operation& op, std::string_view parameter);

/// Whether a constant here serves to keep something from zero, and so must not round to it.
bool guards_against_zero(const ir::Operation& op, std::string_view parameter);

}  // namespace russet::optimize
