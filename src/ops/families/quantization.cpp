#include "base/fail.h"
#include "ops/choice.h"
#include "ops/families.h"

namespace russet::ops {
namespace {

Types cast(const Call& call) {
  std::string name = call.text("dtype");
  // Older converters wrote these for the 32-bit types.
  if (name == "int64" || name == "fp64") name.replace(name.size() - 2, 2, "32");
  const Parameter& allowed = *call.definition().find("x");
  const std::optional<DType> dtype = dtype_named(name);
  if (!dtype || !allowed.allows(*dtype)) {
    fail(ErrorCode::bad_model, "'dtype' must be {}, not '{}'", allowed.types, name);
  }
  return {{*dtype, call.shape("x")}};
}

void check_encoding(const Call& call, DType codes) {
  const Shape input = call.shape("input");
  const Shape scale = call.shape("scale");
  require(scale.count() == 1 || scale == Shape{input[call.axis("axis", input.rank())]},
          "the scales of shape {} do not suit the axis of an input of shape {}", scale, input);
  if (!call.has("zero_point")) return;
  require(call.dtype("zero_point") == codes && call.shape("zero_point").count() == scale.count(),
          "'zero_point' must be {} of shape {}, not {} of shape {}", codes, scale,
          call.dtype("zero_point"), call.shape("zero_point"));
}

Types quantize(const Call& call) {
  const DType codes =
      choice(call, "output_dtype", {"int8", "uint8"}) == 0 ? DType::int8 : DType::uint8;
  check_encoding(call, codes);
  return {{codes, call.shape("input")}};
}

Types dequantize(const Call& call) {
  check_encoding(call, call.dtype("input"));
  return {{call.dtype("scale"), call.shape("input")}};
}

}  // namespace

void define_quantization_ops(Registry& registry) {
  using enum ir::Opset;
  registry.add("cast", ios15, "x: fp16|fp32|int32|bool, dtype: string const", cast);
  registry.add("cast", ios17,
               "x: fp16|fp32|int8|uint8|int16|uint16|int32|bool, dtype: string const", cast);
  registry.add("quantize", ios17,
               "input: float, zero_point: int8|uint8 const = 0, scale: float const, "
               "axis?: int32 const, output_dtype: string const",
               quantize);
  registry.add("dequantize", ios17,
               "input: int8|uint8, zero_point: int8|uint8 const = 0, scale: float const, "
               "axis?: int32 const",
               dequantize);

  registry.mark(&Traits::passes_on, {"cast", "dequantize", "quantize"});
  registry.traits("dequantize").integer_codes = "input";
  registry.mark(&Traits::copies, {"cast"});
  registry.mark(&Traits::keeps_error_small, {"cast"});
  registry.mark(&Traits::carries_masks, {"cast"});
  registry.traits("cast").commutes_with_scales = along_any_axis;
}

}  // namespace russet::ops
