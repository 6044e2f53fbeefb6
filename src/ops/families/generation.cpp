#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "ops/families.h"

namespace russet::ops {
namespace {

DType dtype_or(const Call& call, std::string_view parameter, DType fallback) {
  return call.has(parameter) ? call.dtype(parameter) : fallback;
}

Types shape(const Call& call) {
  const Shape sizes = call.shape("x");
  require(std::all_of(sizes.begin(), sizes.end(), [](int64_t size) { return size <= INT32_MAX; }),
          "the shape {} does not fit int32", sizes);
  return {{DType::int32, {sizes.rank()}}};
}

Types fill(const Call& call) {
  const Shape sizes(call.integers("shape"));
  require(sizes.is_fixed(), "'shape' holds a negative size");
  return {{dtype_or(call, "value", DType::fp32), sizes}};
}

Types fill_like(const Call& call) {
  return {{dtype_or(call, "value", DType::fp32), call.shape("ref_tensor")}};
}

Types range_1d(const Call& call) {
  const DType dtype = call.dtype("start");
  require(call.dtype("end") == dtype && call.dtype("step") == dtype,
          "'start', 'end' and 'step' must have one type");
  const auto number = [&](std::string_view parameter) {
    return is_float(dtype) ? call.real(parameter) : static_cast<double>(call.integer(parameter));
  };
  double steps = (number("end") - number("start")) / number("step");
  // As converters count: 0.3 is three steps of 0.1, though its float is a little more.
  if (is_float(dtype)) steps = static_cast<float>(steps);
  require(number("step") != 0 && steps <= INT32_MAX, "cannot count from {} to {} in steps of {}",
          number("start"), number("end"), number("step"));
  return {{dtype, {static_cast<int64_t>(std::ceil(std::max(steps, 0.0)))}}};
}

Types one_hot(const Call& call) {
  const int64_t size = call.integer("one_hot_vector_size");
  require(size >= 0, "'one_hot_vector_size' must not be negative, but is {}", size);
  Shape sizes = call.shape("indices");
  sizes.insert(call.axis("axis", sizes.rank() + 1), size);
  return {{dtype_or(call, "on_value", dtype_or(call, "off_value", DType::int32)), sizes}};
}

Types band_part(const Call& call) {
  require(call.shape("x").rank() >= 2, "'x' must hold matrices, but has the shape {}",
          call.shape("x"));
  return same_as_x(call);
}

}  // namespace

void define_generation_ops(Registry& registry) {
  using enum ir::Opset;
  registry.add("shape", ios15, "x: any shape", shape);
  registry.add("fill", ios15, "shape: int32 known, value: any const = 0", fill);
  registry.add("fill_like", ios16, "ref_tensor: any shape, value: any const = 0", fill_like);
  registry.add("range_1d", ios15,
               "start: float|int32 known, end: float|int32 known, step: float|int32 known",
               range_1d);
  registry.add("one_hot", ios15,
               "indices: int32, one_hot_vector_size: int32 known, axis: int32 const = -1, "
               "on_value: any const = 1, off_value: any const = 0",
               one_hot);
  registry.add("band_part", ios15, "x: any, lower: int32 const = -1, upper: int32 const = -1",
               band_part);

  registry.traits("range_1d").fp16_obstacle = "fp16 cannot count past 2048";
  registry.mark(&Traits::carries_masks, {"band_part", "fill", "fill_like"});
}

}  // namespace russet::ops
