#include "gpu/links.h"

#include <cmath>

#include "base/convert.h"
#include "gpu/shaders/parameters.h"
#include "ops/choice.h"
#include "ops/registry.h"

namespace russet::gpu {
namespace {

constexpr float kInfinity = INFINITY;

struct BinaryOp {
  std::string_view name;
  int function;
  bool takes_integers;
};

// Booleans are the integers 0 and 1.
constexpr BinaryOp kBinaryOps[] = {
    {"add", kAdd, true},
    {"sub", kSubtract, true},
    {"mul", kMultiply, true},
    {"real_div", kDivide, false},
    {"maximum", kLarger, true},
    {"minimum", kSmaller, true},
    {"pow", kPower, false},
    {"less", kLess, true},
    {"less_equal", kLessEqual, true},
    {"greater", kLess + kSwapped, true},
    {"greater_equal", kLessEqual + kSwapped, true},
    {"equal", kEqual, true},
    {"not_equal", kUnequal, true},
    {"logical_and", kSmaller, true},
    {"logical_or", kLarger, true},
    {"logical_xor", kUnequal, true},
};

std::optional<Links> binary_links(const ops::Call& call, const BinaryOp& op, ir::ValueId through) {
  const bool has_floats = is_float(call.dtype("x"));
  if (has_floats != is_float(call.dtype("y")) || (!has_floats && !op.takes_integers))
    return std::nullopt;
  const bool is_left = call.input("x") == through;
  const int function = (op.function ^ (is_left ? 0 : kSwapped)) + (has_floats ? 0 : kOnIntegers);
  return Links{{.function = function, .operands = {{call.input(is_left ? "y" : "x")}}}};
}

std::optional<Links> activation_links(const ops::Call& call) {
  const auto parameter = [&](std::string_view name) {
    return call.definition().find(name) != nullptr ? call.real(name) : 0;
  };
  const std::string& op = call.op().type;
  if (op == "gelu") {
    const Link modes[] = {{kGelu}, {kGeluTanh}, {kSilu, 1.702F}};
    return Links{
        modes[ops::choice(call, "mode", {"EXACT", "TANH_APPROXIMATION", "SIGMOID_APPROXIMATION"})]};
  }
  using Make = Links (*)(float alpha, float beta);
  constexpr std::pair<std::string_view, Make> kActivations[] = {
      {"abs", [](float, float) { return Links{{kAbs}}; }},
      {"ceil", [](float, float) { return Links{{kCeil}}; }},
      {"clamped_relu",
       [](float a, float b) {
         return Links{{kLeak, a}, {kSmaller, b}};
       }},
      {"clip",
       [](float a, float b) {
         return Links{{kClamp, a, b}};
       }},
      {"elu",
       [](float a, float) {
         return Links{{kElu, a}};
       }},
      {"erf", [](float, float) { return Links{{kErf}}; }},
      {"exp", [](float, float) { return Links{{kExp}}; }},
      {"floor", [](float, float) { return Links{{kFloor}}; }},
      {"inverse",
       [](float a, float) {
         return Links{{kAdd, a}, {kDivide + kSwapped, 1}};
       }},
      {"leaky_relu",
       [](float a, float) {
         return Links{{kLeak, a}};
       }},
      {"linear_activation",
       [](float a, float b) {
         return Links{{kLinear, a, b}};
       }},
      {"log",
       [](float a, float) {
         return Links{{kAdd, a}, {kLog}};
       }},
      {"relu",
       [](float, float) {
         return Links{{kClamp, 0, kInfinity}};
       }},
      {"relu6",
       [](float, float) {
         return Links{{kClamp, 0, 6}};
       }},
      {"round", [](float, float) { return Links{{kRound}}; }},
      {"rsqrt",
       [](float a, float) {
         return Links{{kAdd, a}, {kSqrt}, {kDivide + kSwapped, 1}};
       }},
      {"scaled_tanh",
       [](float a, float b) {
         return Links{{kTanh, a, b}};
       }},
      {"sigmoid", [](float, float) { return Links{{kSigmoid}}; }},
      {"sigmoid_hard",
       [](float a, float b) {
         return Links{{kLinear, a, b}, {kClamp, 0, 1}};
       }},
      {"silu",
       [](float, float) {
         return Links{{kSilu, 1}};
       }},
      {"sqrt", [](float, float) { return Links{{kSqrt}}; }},
      {"square", [](float, float) { return Links{{kSquare}}; }},
      {"tanh",
       [](float, float) {
         return Links{{kTanh, 1, 1}};
       }},
      {"threshold",
       [](float a, float) {
         return Links{{kClamp, a, kInfinity}};
       }},
      {"thresholded_relu",
       [](float a, float) {
         return Links{{kThreshold, a}};
       }},
  };
  for (const auto& [name, make] : kActivations) {
    if (name == op) return make(parameter("alpha") + parameter("epsilon"), parameter("beta"));
  }
  return std::nullopt;
}

std::optional<Links> cast_links(DType from, DType to) {
  if (is_float(to)) return is_float(from) ? Links() : Links{{kToFloat}};
  if (to == DType::boolean) return Links{{kUnequal + (is_float(from) ? 0 : kOnIntegers)}};
  if (to == DType::int32) return is_float(from) ? Links{{kToInteger}} : Links();
  if (is_float(from) || bit_width(to) >= 32) return std::nullopt;
  return Links{{kWrap, static_cast<float>(bit_width(to)), range_of(to).min < 0 ? 1.0F : 0.0F}};
}

Links quantization_links(const ops::Call& call) {
  const Shape axes =
      call.has("axis") ? Shape{call.axis("axis", call.shape("input").rank())} : Shape();
  const auto with = [&](int function, std::string_view parameter) {
    return Link{.function = function, .operands = {along_axes(call, parameter, axes)}};
  };
  Link shift{kNothing};
  if (call.has("zero_point")) {
    shift = with(call.op().type == "quantize" ? kAdd : kSubtract, "zero_point");
    shift.operands[0].source = call.tensor("zero_point").as(DType::fp32);
  }
  if (call.op().type == "dequantize") return {{kToFloat}, shift, with(kMultiply, "scale")};
  // NaN becomes 0 on its way through an integer, and so gives the zero point.
  const IntegerRange codes = range_of(call.scope().type(call.output()).dtype);
  return {with(kDivide, "scale"),
          {kRound},
          {kToInteger},
          {kToFloat},
          shift,
          {kClamp, static_cast<float>(codes.min), static_cast<float>(codes.max)},
          {kToInteger}};
}

Links batch_norm_links(const ops::Call& call) {
  const std::vector<float> means = call.reals("mean");
  const std::vector<float> gammas =
      call.has("gamma") ? call.reals("gamma") : std::vector(means.size(), 1.0F);
  std::vector<float> scales = call.reals("variance");
  for (size_t i = 0; i < scales.size(); ++i)
    scales[i] = gammas[i] / std::sqrt(scales[i] + call.real("epsilon"));
  Operand scale = along_axes(call, "variance", {1});
  scale.source = Tensor::of<float>({std::ssize(scales)}, scales);
  Links links = {{.function = kSubtract, .operands = {along_axes(call, "mean", {1})}},
                 {.function = kMultiply, .operands = {scale}}};
  if (call.has("beta"))
    links.push_back({.function = kAdd, .operands = {along_axes(call, "beta", {1})}});
  return links;
}

}  // namespace

ir::ValueId first_input(const ops::Call& call) {
  for (const char* name : {"x", "input", "cond"}) {
    if (call.has(name)) return call.input(name);
  }
  return 0;
}

Operand along_axes(const ops::Call& call, std::string_view parameter, const Shape& axes) {
  const Shape result = call.output_shape();
  Shape shape = Shape::filled(result.rank(), 1);
  for (const int64_t axis : call.shape(parameter).count() == 1 ? Shape() : axes) {
    shape[static_cast<int>(axis)] = result[static_cast<int>(axis)];
  }
  return {call.input(parameter), shape};
}

std::optional<Links> links_of(const ops::Call& call, ir::ValueId through) {
  const std::string& op = call.op().type;
  for (const BinaryOp& binary : kBinaryOps) {
    if (binary.name == op) return binary_links(call, binary, through);
  }
  if (through != first_input(call)) return std::nullopt;
  if (op == "cast") return cast_links(call.dtype("x"), call.scope().type(call.output()).dtype);
  if (op == "logical_not") return Links{{kEqual + kOnIntegers}};
  if (op == "select" && is_float(call.dtype("a")) == is_float(call.dtype("b"))) {
    return Links{{.function = kSelect, .operands = {{call.input("a")}, {call.input("b")}}}};
  }
  if (op == "quantize" || op == "dequantize") return quantization_links(call);
  if (!call.has("x") || !is_float(call.dtype("x"))) return std::nullopt;
  if (op == "batch_norm") return batch_norm_links(call);
  if (op == "prelu")
    return Links{{.function = kLeak, .operands = {along_axes(call, "alpha", {1})}}};
  return activation_links(call);
}

}  // namespace russet::gpu
