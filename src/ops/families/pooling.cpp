#include "ops/families.h"
#include "ops/window.h"

namespace russet::ops {
namespace {

Types pool(const Call& call) {
  const Shape x = call.shape("x");
  const Window window =
      sliding_window(call, Shape(call.integers("kernel_sizes")), call.flag("ceil_mode"));
  return {{call.dtype("x"), window_shape(x.rank(), x[0], x[1], window)}};
}

}  // namespace

void define_pooling_ops(Registry& registry) {
  using enum ir::Opset;
  for (const char* op : {"l2_pool", "max_pool"}) {
    registry.add(
        op, ios15,
        "x: float, kernel_sizes: int32 const, strides?: int32 const, pad_type: string const, "
        "pad?: int32 const, ceil_mode: bool const = false",
        pool);
  }
  registry.add(
      "avg_pool", ios15,
      "x: float, kernel_sizes: int32 const, strides?: int32 const, pad_type: string const, "
      "pad?: int32 const, exclude_padding_from_average: bool const = false, "
      "ceil_mode: bool const = false",
      pool);

  for (const char* op : {"avg_pool", "max_pool"}) {
    registry.traits(op).integer_form = IntegerForm::layer;
    registry.traits(op).commutes_with_scales = [](const Call& call, int axis) {
      return axis == 1 && call.output_shape().rank() > 2;
    };
  }
}

}  // namespace russet::ops
