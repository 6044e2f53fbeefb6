// Models that load, and then give wrong numbers.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/half.h"
#include "check/rule.h"
#include "ops/window.h"

namespace russet::rules {
namespace {

using enum Confidence;
using analysis::Fault;
using analysis::Sighting;
using ir::ValueId;

MaybeMatch overflow(const Site& site) {
  const Fault* fault = site.fault(Fault::Kind::infinity);
  if (fault == nullptr) return {};
  const bool in_fp16 = site.result().dtype == DType::fp16;
  return Match{high,
               fmt::format("it gives infinity where its input reaches {:.6g}{}", fault->input.value,
                           in_fp16 ? ", and fp16 ends at 65504" : ""),
               fault->input, true};
}

MaybeMatch not_a_number(const Site& site) {
  const Fault* fault = site.fault(Fault::Kind::nan);
  if (fault == nullptr) return {};
  return Match{high, fmt::format("it gives NaN where its input reaches {:.6g}", fault->input.value),
               fault->input, true};
}

/// Within a factor of two of fp16's limit. Before a softmax, large negative values are a deliberate
/// mask and do not count.
bool is_near_limit(const Site& site, ValueId id) {
  const analysis::ValueHistory& history = site.history(id);
  const Sighting& peak = site.graph.feeds_softmax[id] ? history.highest : history.peak();
  return site.scope().type(id).dtype == DType::fp16 && std::abs(peak.value) > kHalfMax / 2;
}

MaybeMatch near_limit(const Site& site) {
  for (const ValueId id : site.op().outputs) {
    if (!is_near_limit(site, id) || site.history(id).fault) continue;
    // Report only the first op that nears the limit, not those that pass its result on.
    bool inherited = false;
    ir::for_each_use(site.op(), [&](ValueId input) {
      inherited |= site.graph.uses.producer(input) != nullptr && is_near_limit(site, input);
    });
    if (inherited) continue;
    const Sighting& peak = site.history(id).peak();
    return Match{
        medium, fmt::format("its result reaches {:.6g}, and fp16 ends at 65504", peak.value), peak};
  }
  return {};
}

MaybeMatch product_range(const Site& site) {
  constexpr double kLimit = 32'768;
  if (!site.is({"linear", "matmul"}) || site.result().dtype != DType::fp16) return {};
  const analysis::ValueHistory& history = site.history(site.output());
  if (history.fault || std::abs(history.peak().value) < kLimit) return {};
  return Match{
      medium,
      fmt::format("its result reaches {:.6g}, and from {} the Neural Engine gives infinity",
                  history.peak().value, kLimit),
      history.peak()};
}

/// Matches an op for which the Neural Engine gives 0 once `value` exceeds `limit`.
MaybeMatch gives_zero_above(const Site& site, Confidence confidence, ValueId value, double limit) {
  if (site.result().dtype != DType::fp16) return {};
  const std::string_view what = value == site.output() ? "result" : "input";
  const std::string effect = fmt::format("the Neural Engine gives 0 above {}", limit);
  if (!site.has_samples()) {
    return Match{low,
                 fmt::format("{}, and only samples can show how large its {} is", effect, what)};
  }
  const Sighting& highest = site.history(value).highest;
  if (highest.value <= limit) return {};
  return Match{confidence,
               fmt::format("its {} reaches {:.4g}, and {}", what, highest.value, effect), highest,
               true};
}

MaybeMatch softplus_range(const Site& site) {
  return site.is({"softplus"}) ? gives_zero_above(site, high, site.input("x"), 10.4) : std::nullopt;
}

/// max(x, 0) + log(1 + exp(-|x|))
void stable_softplus(const Site& site, Rewriter& rewriter) {
  const ValueId x = site.input("x");
  const auto unary = [&](std::string_view type, ValueId of) {
    return rewriter.op(type, {{"x", {of}}});
  };
  const auto with = [&](std::string_view type, ValueId of, float number) {
    return rewriter.op(type, {{"x", {of}}, {"y", {rewriter->real(number, site.dtype("x"))}}});
  };
  const ValueId rest = unary("log", with("add", unary("exp", with("mul", unary("abs", x), -1)), 1));
  rewriter.finish("add", {{"x", {with("maximum", x, 0)}}, {"y", {rest}}});
}

/// Whether the op's input is `x - reduce_max(x)`.
bool is_shifted(const Site& site) {
  const std::optional<Site> shift = site.producer("x", "sub");
  return shift && shift->producer("y", "reduce_max");
}

/// The sum of the exponentials passes 65504 just when its logarithm passes 11.09.
MaybeMatch log_sum_exp_range(const Site& site) {
  if (!site.is({"reduce_log_sum_exp"}) || is_shifted(site)) return {};
  return gives_zero_above(site, medium, site.output(), 11.09);
}

void shift_by_maximum(const Site& site, Rewriter& rewriter) {
  const ValueId x = site.input("x");
  ir::Type kept = rewriter.type_of(x);
  const int rank = kept.shape.rank();
  if (!site.has("axes")) kept.shape = Shape::filled(rank, 1);
  for (const int64_t axis : site.integers("axes")) kept.shape[ops::normalize_axis(axis, rank)] = 1;
  const ValueId largest = rewriter.op(
      "reduce_max", rewriter.inputs_with({{"keep_dims", {rewriter->flag(true)}}}), kept);
  const ValueId shifted = rewriter.op("sub", {{"x", {x}}, {"y", {largest}}});
  const ValueId rest =
      rewriter.op("reduce_log_sum_exp", rewriter.inputs_with({{"x", {shifted}}}), site.result());
  const ValueId shift =
      site.flag("keep_dims")
          ? largest
          : rewriter.op("reduce_max", rewriter.inputs_with({{"x", {largest}}}), site.result());
  rewriter.finish("add", {{"x", {rest}}, {"y", {shift}}});
}

bool is_masked(float number) { return number < -kHalfMax; }

/// The parameters that bring a constant into a softmax which fp16 holds as minus infinity.
std::vector<std::string> infinite_masks(const Site& site) {
  std::vector<std::string> parameters;
  const bool output_feeds_softmax =
      !site.op().outputs.empty() && site.graph.feeds_softmax[site.output()];
  for (const auto& [parameter, values] : site.op().inputs) {
    if (!(output_feeds_softmax || parameter == "attn_mask") || values.size() != 1) continue;
    if (!site.graph.feeds_softmax[values[0]] || !site.is_constant(parameter)) continue;
    const std::vector<float> numbers = site.reals(parameter);
    if (std::any_of(numbers.begin(), numbers.end(), is_masked)) parameters.push_back(parameter);
  }
  return parameters;
}

/// The first NaN that arose on the way from `op` through a softmax.
const Fault* nan_downstream(const Graph& graph, const ir::Operation& op) {
  std::vector<const ir::Operation*> reached = {&op};
  for (size_t i = 0; i < reached.size(); ++i) {
    const ValueId output = reached[i]->outputs[0];
    const auto& fault = graph.history[output].fault;
    if (fault && fault->kind == Fault::Kind::nan) return &*fault;
    if (!graph.feeds_softmax[output]) continue;
    for (const ir::Operation* next : graph.uses.consumers(output)) {
      const bool is_new = std::find(reached.begin(), reached.end(), next) == reached.end();
      if (is_new && !next->outputs.empty()) reached.push_back(next);
    }
  }
  return nullptr;
}

MaybeMatch infinite_mask(const Site& site) {
  if (infinite_masks(site).empty()) return {};
  const std::string cause = "it brings minus infinity into an fp16 softmax";
  if (const Fault* fault = site.has_samples() ? nan_downstream(site.graph, site.op()) : nullptr) {
    return Match{high, cause + ", and NaN came of it", Sighting{-INFINITY, fault->input.sample},
                 true};
  }
  return Match{site.has_samples() ? low : medium,
               cause + ", which gives NaN if a whole row is masked or it is multiplied by 0"};
}

void finite_mask(const Site& site, Rewriter& rewriter) {
  Rewriter::Inputs masks;
  for (const std::string& parameter : infinite_masks(site)) {
    std::vector<float> numbers = site.reals(parameter);
    std::replace_if(numbers.begin(), numbers.end(), is_masked, -10000.0F);
    const Tensor mask = Tensor::of<float>(site.shape(parameter), numbers).as(site.dtype(parameter));
    masks.push_back({parameter, {rewriter->constant(mask, "mask")}});
  }
  rewriter.finish_with(masks);
}

MaybeMatch pow_base_two(const Site& site) {
  if (!site.is({"pow"}) || !is_float(site.dtype("x")) || !site.is_constant("x")) return {};
  const std::vector<float> bases = site.reals("x");
  if (bases.empty() || std::count(bases.begin(), bases.end(), 2.0F) != std::ssize(bases)) return {};
  return Match{high, "with the constant base 2, Core ML returns y squared instead of 2 to the y"};
}

void pow_as_exp(const Site& site, Rewriter& rewriter) {
  Tensor logarithm(DType::fp32, site.shape("x"));
  std::fill_n(logarithm.mutable_values<float>().begin(), logarithm.count(),
              std::numbers::ln2_v<float>);
  const ValueId factor = rewriter->constant(logarithm.as(site.dtype("y")));
  rewriter.finish(
      "exp",
      {{"x", {rewriter.op("mul", {{"x", {site.input("y")}}, {"y", {factor}}}, site.result())}}});
}

MaybeMatch zero_scale(const Site& site) {
  const bool of_weights = site.op().is_constexpr();
  if (!(of_weights || site.is({"quantize", "dequantize"})) || !site.is_constant("scale")) return {};
  const std::vector<float> scales = site.reals("scale");
  if (!std::all_of(scales.begin(), scales.end(),
                   [](float scale) { return std::isfinite(scale); })) {
    return Match{high, "a scale is not finite"};
  }
  const auto zeros = std::count(scales.begin(), scales.end(), 0.0F);
  if (zeros == 0) return {};
  if (!of_weights) return Match{high, "a scale is 0, which erases what is quantized"};
  return Match{medium, fmt::format("{} of its {} scales are 0, which erases those weights unless "
                                   "they were 0 already",
                                   zeros, scales.size())};
}

MaybeMatch same_lower_pool(const Site& site) {
  if (!site.is({"avg_pool", "max_pool", "l2_pool"}) || site.shape("x").rank() != 3 ||
      site.text("pad_type") != "same_lower") {
    return {};
  }
  return Match{medium, "Core ML gives wrong values for a 1-D pool that is padded by same_lower"};
}

void finish_with_padding(Rewriter& rewriter, std::span<const WindowAxis> axes) {
  std::vector<int32_t> amounts;
  for (const WindowAxis& axis : axes) {
    amounts.push_back(static_cast<int32_t>(axis.pad_before));
    amounts.push_back(static_cast<int32_t>(axis.pad_after));
  }
  rewriter.finish_with(
      {{"pad_type", {rewriter->text("custom")}}, {"pad", {rewriter->integers(amounts)}}});
}

void pad_pool_explicitly(const Site& site, Rewriter& rewriter) {
  require_for_rewrite(site.shape("x").back() != Shape::kUnknown,
                      "its padding depends on a flexible size");
  const Window window = ops::sliding_window(site, Shape(site.integers("kernel_sizes")));
  finish_with_padding(rewriter, std::span(window).last(1));
}

/// The axes of a conv_transpose; none unless it has an `output_shape` and fixed sizes.
std::vector<WindowAxis> transposed_axes(const Site& site) {
  if (!site.is({"conv_transpose"}) || !site.has("output_shape")) return {};
  const Shape x = site.shape("x");
  if (x.rank() < 3 || site.shape("weight").rank() != x.rank() || !x.slice(2).is_fixed()) return {};
  const Window window = ops::transposed_window(site, site.shape("weight").slice(2));
  return {window.end() - (x.rank() - 2), window.end()};
}

/// The padding at the end that would give the axis its size.
int64_t padding_implied(const WindowAxis& axis) {
  return axis.source(axis.output - 1, axis.kernel - 1) + 1 - axis.input;
}

MaybeMatch transposed_size(const Site& site) {
  for (const WindowAxis& axis : transposed_axes(site)) {
    if (padding_implied(axis) == axis.pad_after || site.text("pad_type").starts_with("same"))
      continue;
    return Match{low,
                 "its 'output_shape' is not what its padding gives, and compute units have "
                 "disagreed on such ops"};
  }
  return {};
}

void pad_to_output_shape(const Site& site, Rewriter& rewriter) {
  std::vector<WindowAxis> axes = transposed_axes(site);
  for (WindowAxis& axis : axes) {
    axis.pad_after = padding_implied(axis);
    require_for_rewrite(axis.pad_after >= 0, "no padding gives so large an output");
  }
  finish_with_padding(rewriter, axes);
}

constexpr Rule kNumberRules[] = {
    {kOverflowRule, kWrong, "keep the ops around it in fp32", overflow},
    {"nan", kWrong, "keep its input within the op's domain", not_a_number},
    {"near-fp16-limit", kWrong, "scale the tensor down, or keep the op in fp32", near_limit},
    {"product-range", kWrong, "scale the weight down, and the result up again", product_range},
    {"softplus-range", kWrong, "compute max(x, 0) + log(1 + exp(-abs(x)))", softplus_range,
     stable_softplus},
    {"log-sum-exp-range", kWrong, "subtract the maximum first, and add it back", log_sum_exp_range,
     shift_by_maximum},
    {"infinite-mask", kWrong, "mask with -10000", infinite_mask, finite_mask},
    {"pow-base-two", kWrong, "compute exp(y * ln 2)", pow_base_two, pow_as_exp},
    {"zero-scale", kWrong, "quantize the original again, with a floor on the scale", zero_scale},
    {"same-lower-pool", kWrong, "write the padding out", same_lower_pool, pad_pool_explicitly},
    {"transposed-size", kWrong, "use the padding that gives this size", transposed_size,
     pad_to_output_shape},
};

}  // namespace

std::span<const Rule> number_rules() { return kNumberRules; }

}  // namespace russet::rules
