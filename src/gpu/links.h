#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "ops/call.h"

namespace russet::gpu {

/// What a step of an epilogue works on, besides the value that goes through it.
struct Operand {
  std::variant<ir::ValueId, Tensor> source;
  /// If set, it is reshaped to this before it is broadcast.
  std::optional<Shape> shape;
};

/// One step of an epilogue: see shaders/parameters.h.
struct Link {
  int function;
  float alpha = 0;
  float beta = 0;
  std::vector<Operand> operands;
};
using Links = std::vector<Link>;

/// The input that goes through an element-wise op, unless a chain brings another.
ir::ValueId first_input(const ops::Call& call);

/// What an op does to its input `through`. Nothing unless it is element-wise, and the shaders can.
std::optional<Links> links_of(const ops::Call& call, ir::ValueId through);

/// A parameter that has a value for each position along some axes of the op's result, or just one.
Operand along_axes(const ops::Call& call, std::string_view parameter, const Shape& axes);

}  // namespace russet::gpu
