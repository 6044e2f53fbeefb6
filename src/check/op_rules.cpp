// Ops that Core ML refuses, or crashes on, for their types or their parameters.

#include <algorithm>

#include "check/rule.h"
#include "ops/registry.h"

namespace russet::rules {
namespace {

using enum Confidence;
using ir::ValueId;

MaybeMatch int32_linear(const Site& site) {
  if (!site.is({"linear"}) || site.dtype("x") != DType::int32) return {};
  return Match{high, "Core ML cannot run linear on int32, and fails with error -14"};
}

void linear_to_matmul(const Site& site, Rewriter& rewriter) {
  const DType dtype = site.dtype("x");
  require_for_rewrite(is_float(dtype) == is_float(site.dtype("weight")),
                      "it mixes integers and floats");
  Rewriter::Inputs product = {{"x", {site.input("x")}},
                              {"y", {rewriter.cast(site.input("weight"), dtype)}},
                              {"transpose_y", {rewriter->flag(true)}}};
  if (!site.has("bias")) return rewriter.finish("matmul", product);
  rewriter.finish("add", {{"x", {rewriter.op("matmul", product, site.result())}},
                          {"y", {rewriter.cast(site.input("bias"), dtype)}}});
}

bool is_dilated(const Site& site) {
  const std::vector<int64_t> dilations = site.integers("dilations");
  return std::any_of(dilations.begin(), dilations.end(), [](int64_t step) { return step > 1; });
}

MaybeMatch not_constant(const Site& site) {
  for (const ops::Parameter& parameter : site.definition().parameters) {
    if (parameter.need != ops::Need::constant || parameter.variadic) continue;
    if (site.has(parameter.name) && site.graph.dynamic[site.input(parameter.name)]) {
      return Match{high, fmt::format("'{}' must be a constant, but is computed at run time",
                                     parameter.name)};
    }
  }
  if (site.is({"conv"}) && site.graph.dynamic[site.input("weight")] && is_dilated(site)) {
    return Match{high, "a dilated conv needs a constant weight, but this is computed at run time"};
  }
  return {};
}

void take_dynamic_operands(const Site& site, Rewriter& rewriter) {
  require_for_rewrite(site.is({"linear"}), "only linear has a form that takes them at run time");
  linear_to_matmul(site, rewriter);
}

/// The amounts before and after each axis of `x`.
std::vector<int32_t> padding_of(const Site& site) {
  const std::vector<int64_t> given = site.integers("pad");
  const size_t count = size_t{2} * site.shape("x").rank();
  require(given.size() <= count, "'pad' has too many values");
  std::vector<int32_t> amounts(count - given.size(), 0);
  amounts.insert(amounts.end(), given.begin(), given.end());
  return amounts;
}

MaybeMatch pad_axes(const Site& site) {
  if (!site.is({"pad"}) || site.text("mode") == "constant" || !site.is_constant("pad")) return {};
  const std::vector<int32_t> amounts = padding_of(site);
  // Only the last two axes may be padded.
  const auto leading = std::span(amounts).first(std::max<size_t>(amounts.size(), 4) - 4);
  if (std::ranges::all_of(leading, [](int32_t amount) { return amount <= 0; })) return {};
  return Match{
      high,
      fmt::format("it pads a leading axis by '{}', and Core ML compiles that only for the last 2",
                  site.text("mode"))};
}

MaybeMatch pad_width(const Site& site) {
  if (!site.is({"pad"}) || site.text("mode") == "constant" || !site.is_constant("pad")) return {};
  const std::vector<int32_t> amounts = padding_of(site);
  const int64_t margin = site.text("mode") == "reflect" ? 1 : 0;
  for (int i = 0; i < std::ssize(amounts); ++i) {
    const int64_t size = site.shape("x")[i / 2];
    if (size == Shape::kUnknown || amounts[i] <= std::max<int64_t>(size - margin, 0)) continue;
    return Match{margin == 1 ? high : medium,
                 fmt::format("it pads an axis of {} by {}, and '{}' takes at most {}", size,
                             amounts[i], site.text("mode"), size - margin)};
  }
  return {};
}

/// The `count` elements that padding puts before an axis of `x`, or after it.
ValueId border(Rewriter& rewriter, ValueId x, int axis, int32_t count, bool after, bool reflects) {
  if (reflects) {
    const int32_t begin = after ? -1 - count : 1;
    return rewriter.op("reverse", {{"x", {rewriter.slice(x, axis, begin, begin + count)}},
                                   {"axes", {rewriter->integers({axis})}}});
  }
  const ValueId edge = rewriter.slice(x, axis, after ? -1 : 0, after ? 0 : 1);
  ir::Type type = rewriter.type_of(edge);
  std::vector<int32_t> repeats(type.shape.rank(), 1);
  type.shape[axis] = repeats[axis] = count;
  return rewriter.op("tile", {{"x", {edge}}, {"reps", {rewriter->integers(repeats)}}}, type);
}

void pad_by_concat(const Site& site, Rewriter& rewriter) {
  const std::vector<int32_t> amounts = padding_of(site);
  const bool reflects = site.text("mode") == "reflect";
  require_for_rewrite(site.result().shape.rank() == site.shape("x").rank(),
                      "its declared shape is wrong");
  ValueId x = site.input("x");
  for (int axis = 0; axis < site.shape("x").rank() - 2; ++axis) {
    std::vector<ValueId> parts = {x};
    for (const bool after : {false, true}) {
      const int32_t count = amounts[2 * axis + (after ? 1 : 0)];
      if (count <= 0) continue;
      parts.insert(after ? parts.end() : parts.begin(),
                   border(rewriter, x, axis, count, after, reflects));
    }
    if (parts.size() == 1) continue;
    ir::Type type = rewriter.type_of(x);
    type.shape[axis] = site.result().shape[axis];
    x = rewriter.op("concat", {{"values", parts}, {"axis", {rewriter->integer(axis)}}}, type);
  }
  rewriter.finish_with(
      {{"x", {x}}, {"pad", {rewriter->integers({amounts.end() - 4, amounts.end()})}}});
}

MaybeMatch grouped_dilated_conv(const Site& site) {
  if (!site.is({"conv"}) || site.integer("groups") <= 1 || !is_dilated(site)) return {};
  const Shape weight = site.shape("weight");
  const int64_t groups = site.integer("groups");
  if (weight.rank() != 3 || weight[1] == 1) {
    return Match{low, "it has groups and a dilation, like the 1-D convs that crash macOS 15"};
  }
  const bool as_reported = groups == 2 && site.integer("dilations") == 2 && weight[1] == 8 &&
                           (weight[0] == 2 || weight[0] == 4);
  return Match{as_reported ? high : medium,
               "a 1-D conv with groups and a dilation can crash the process on macOS 15"};
}

/// One of `count` equal parts of a constant, along its first axis.
ValueId group_slice(Rewriter& rewriter, const Tensor& whole, int64_t index, int64_t count) {
  TensorView part = whole.view();
  require_for_rewrite(part.shape.rank() > 0 && part.shape[0] % count == 0,
                      "the groups do not divide it");
  part.shape[0] /= count;
  part.data = whole.bytes().data() + index * (std::ssize(whole.bytes()) / count);
  return rewriter->constant(Tensor::copy_of(part));
}

void conv_by_group(const Site& site, Rewriter& rewriter) {
  require_for_rewrite(
      site.is_constant("weight") && (!site.has("bias") || site.is_constant("bias")),
      "its weights are compressed or computed; fix the model before compressing it");
  const Shape weight = site.shape("weight");
  const int64_t groups = site.integer("groups");
  ir::Type type = site.result();
  require_for_rewrite(weight.rank() > 2 && weight.rank() == type.shape.rank() &&
                          weight.rank() == site.shape("x").rank() && weight[0] >= groups,
                      "its shapes do not agree");
  type.shape[1] = weight[0] / groups;
  const auto width = static_cast<int32_t>(weight[1]);
  std::vector<ValueId> parts;
  for (int32_t group = 0; group < groups; ++group) {
    Rewriter::Inputs own = {
        {"x", {rewriter.slice(site.input("x"), 1, group * width, (group + 1) * width)}},
        {"groups", {rewriter->integer(1)}}};
    for (const char* name : {"weight", "bias"}) {
      if (site.has(name))
        own.push_back({name, {group_slice(rewriter, site.tensor(name), group, groups)}});
    }
    parts.push_back(rewriter.op("conv", rewriter.inputs_with(own), type));
  }
  rewriter.finish("concat", {{"values", parts}, {"axis", {rewriter->integer(1)}}});
}

MaybeMatch constant_state(const Site& site) {
  if (!site.is({"write_state"}) || site.graph.dynamic[site.input("data")]) return {};
  return Match{medium, "it writes a constant to a state, which has crashed Core ML on loading"};
}

void add_to_zeroed_state(const Site& site, Rewriter& rewriter) {
  const ir::Type type = {site.dtype("input"), site.shape("input")};
  const ValueId old = rewriter.op("read_state", {{"input", {site.input("input")}}}, type);
  const ValueId zeros =
      rewriter.op("fill_like", {{"ref_tensor", {old}}, {"value", {rewriter->real(0, type.dtype)}}});
  rewriter.finish_with(
      {{"data", {rewriter.op("add", {{"x", {zeros}}, {"y", {site.input("data")}}})}}});
}

MaybeMatch scaled_palette(const Site& site) {
  if (!site.is({"constexpr_blockwise_shift_scale"})) return {};
  const std::optional<Site> palette = site.producer("data", "constexpr_lut_to_dense");
  if (!palette || !is_float(palette->dtype("lut"))) return {};
  return Match{medium,
               "a palette with scales has failed to load for the Neural Engine on macOS 26"};
}

void fold_scales_into_tables(const Site& site, Rewriter& rewriter) {
  const Site palette = site.producer("data", "constexpr_lut_to_dense").value();
  require_for_rewrite(
      !site.has("offset") && palette.is_constant("lut") && site.is_constant("scale"),
      "it has offsets, or its table is compressed");
  const Shape blocks = site.shape("scale");
  Shape shape = palette.shape("lut");
  const int rank = blocks.rank();
  require_for_rewrite(rank > 0 && shape.rank() == rank + 2 && shape.back() == 1,
                      "its palette holds vectors");
  const auto axis =
      static_cast<int>(std::max_element(blocks.begin(), blocks.end()) - blocks.begin());
  const int64_t channels = blocks[axis];
  const int64_t tables = shape[axis];
  require_for_rewrite(blocks.count() == channels && shape.slice(0, rank).count() == tables &&
                          tables > 0 && channels % tables == 0,
                      "its scales and its tables do not run along one axis");

  const std::vector<float> scales = site.reals("scale");
  const std::vector<float> table = palette.reals("lut");
  const int64_t entries = shape[rank];
  shape[axis] = channels;
  Tensor folded(DType::fp32, shape);
  const std::span<float> out = folded.mutable_values<float>();
  for (int64_t channel = 0; channel < channels; ++channel) {
    const int64_t first = channel / (channels / tables) * entries;
    for (int64_t i = 0; i < entries; ++i) {
      out[channel * entries + i] = table[first + i] * scales[channel];
    }
  }
  const ValueId lut = rewriter->literal(ir::Constant(folded.as(site.result().dtype)));
  rewriter.finish("constexpr_lut_to_dense",
                  {{"indices", {palette.input("indices")}}, {"lut", {lut}}});
}

/// Whether a definition has each of the op's parameters, in its dtype.
bool takes_inputs(const ops::Definition* definition, const ir::Function& function,
                  const ir::Operation& op) {
  const auto takes = [&](const ir::Argument& argument) {
    const ops::Parameter* parameter = definition->find(argument.parameter);
    return parameter != nullptr &&
           std::all_of(argument.values.begin(), argument.values.end(),
                       [&](ValueId id) { return parameter->allows(function[id].type.dtype); });
  };
  return definition != nullptr && std::all_of(op.inputs.begin(), op.inputs.end(), takes);
}

/// A stage rule, since an op that the opset lacks has no Site.
Matches op_too_new(const Stage& stage) {
  Matches matches;
  for (const ir::Function& function : stage.functions()) {
    ir::for_each_op(function.body, [&](const ir::Operation& op) {
      if (takes_inputs(ops::find_definition(op.type, function.opset), function, op)) return;
      for (const ops::Definition& later : ops::all_definitions()) {
        if (later.name != op.type || later.since <= function.opset) continue;
        if (!takes_inputs(&later, function, op)) continue;
        matches.push_back(
            {high,
             fmt::format("{} needs {}, but its function is for {}", ir::describe(function, op),
                         ir::minimum_os(later.since), ir::minimum_os(function.opset))});
        return;
      }
    });
  }
  return matches;
}

constexpr Rule kOpRules[] = {
    {"int32-linear", kFails, "use matmul and add", int32_linear, linear_to_matmul},
    {"not-constant", kFails, "use an op that takes it at run time, as matmul does for linear",
     not_constant, take_dynamic_operands},
    {"pad-axes", kFails, "build the borders of the leading axes from slices", pad_axes,
     pad_by_concat},
    {"pad-width", kFails, "pad in several smaller steps", pad_width},
    {"grouped-dilated-conv", kFails, "use one conv for each group", grouped_dilated_conv,
     conv_by_group},
    {"constant-state", kFails, "add the constant to zeros that are made from the state",
     constant_state, add_to_zeroed_state},
    {"scaled-palette", kFails, "fold the scales into a table for each channel", scaled_palette,
     fold_scales_into_tables},
    {.id = "op-too-new",
     .severity = kFails,
     .remedy = "convert the model for a system that has the op",
     .match_stage = op_too_new},
};

}  // namespace

std::span<const Rule> op_rules() { return kOpRules; }

}  // namespace russet::rules
