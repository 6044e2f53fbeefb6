// Tensors that Core ML refuses, or crashes on, for their shapes.

#include <algorithm>

#include "base/arithmetic.h"
#include "check/rule.h"
#include "ops/registry.h"

namespace russet::rules {
namespace {

using enum Confidence;
using ir::ValueId;

constexpr int kMaxRank = 5;

bool is_empty(const Shape& shape) { return std::count(shape.begin(), shape.end(), 0) > 0; }

MaybeMatch rank_limit(const Site& site) {
  for (const ValueId id : site.op().outputs) {
    const ir::Type& type = site.graph.function[id].type;
    if (type.kind != ir::TypeKind::tensor || type.shape.rank() <= kMaxRank) continue;
    const auto readers = site.graph.uses.consumers(id);
    if ((site.op().is_const() || site.op().is_constexpr()) &&
        std::all_of(readers.begin(), readers.end(), [](auto* op) { return op->is_constexpr(); })) {
      continue;
    }
    return Match{high, fmt::format("its output has the shape {}, and Core ML stops at rank {}",
                                   type.shape, kMaxRank)};
  }
  return {};
}

/// Whether only reshapes read the op's output, and none of them copies a size from it.
bool is_only_reshaped(const Site& site) {
  const auto readers = site.graph.uses.consumers(site.output());
  return !site.graph.uses.is_returned(site.output()) &&
         std::all_of(readers.begin(), readers.end(), [&](const ir::Operation* op) {
           if (op->type != "reshape") return false;
           const Site reshape(site.graph, *op);
           return reshape.is_constant("shape") && !is_empty(Shape(reshape.integers("shape")));
         });
}

/// Between two reshapes, a transpose can treat the axes that it keeps together as one.
void merge_axes(const Site& site, Rewriter& rewriter) {
  const char* const kReason = "only a transpose between two reshapes can lose axes";
  require_for_rewrite(
      site.is({"transpose"}) && site.shape("x").is_fixed() && is_only_reshaped(site), kReason);
  const std::optional<Site> before = site.producer("x", "reshape");
  require_for_rewrite(before.has_value(), kReason);

  struct Run {
    int first_axis;
    int64_t size;
  };
  const Shape shape = site.shape("x");
  std::vector<Run> runs;
  int last = -1;
  for (const int64_t given : site.integers("perm")) {
    const int axis = ops::normalize_axis(given, shape.rank());
    if (shape[axis] == 1) continue;
    const bool follows = last >= 0 && axis > last && shape.slice(last + 1, axis).count() == 1;
    if (!follows) runs.push_back({axis, 1});
    runs.back().size = checked_mul(runs.back().size, shape[axis]);
    last = axis;
  }
  if (runs.empty()) runs.push_back({0, 1});
  require_for_rewrite(runs.size() <= kMaxRank, "too few of its axes stay together");

  Shape merged = Shape::filled(static_cast<int>(runs.size()), 1);
  Shape result;
  std::vector<int32_t> order;
  for (const Run& run : runs) {
    order.push_back(
        static_cast<int32_t>(std::count_if(runs.begin(), runs.end(), [&](const Run& other) {
          return other.first_axis < run.first_axis;
        })));
    merged[order.back()] = run.size;
    result.push_back(run.size);
  }
  rewriter.finish_with({{"x", {rewriter.reshape(before->input("x"), merged)}},
                        {"perm", {rewriter->integers(order)}}});
  rewriter.retype({site.result().dtype, result});
}

/// Whether the op concatenates sizes into a shape. The converter includes empty lists of sizes in
/// those, and Apple's tests run them.
bool assembles_shape(const Site& site) {
  if (!site.is({"concat"})) return false;
  const ir::Type& result = site.result();
  return result.dtype == DType::int32 && result.shape.rank() == 1 && !is_empty(result.shape);
}

MaybeMatch empty_tensor(const Site& site) {
  const auto match = [&](ValueId id) -> MaybeMatch {
    const ir::Value& value = site.graph.function[id];
    if (value.type.kind != ir::TypeKind::tensor || !is_empty(value.type.shape)) return {};
    return Match{medium, fmt::format("'{}' has the shape {}, which holds nothing", value.name,
                                     value.type.shape)};
  };
  if (site.op().is_const() || site.op().is_constexpr() || assembles_shape(site)) return {};
  for (const ops::Parameter& parameter : site.definition().parameters) {
    // Only data counts, since an empty list of axes is also written as an empty constant.
    if (parameter.need != ops::Need::data) continue;
    for (const ValueId id : site.inputs(parameter.name)) {
      if (MaybeMatch found = match(id)) return found;
    }
  }
  for (const ValueId id : site.op().outputs) {
    if (!site.graph.uses.is_returned(id)) continue;
    if (MaybeMatch found = match(id)) return found;
  }
  return {};
}

void drop_empty_operands(const Site& site, Rewriter& rewriter) {
  std::vector<ValueId> kept;
  for (const ValueId id : site.inputs("values")) {
    if (!is_empty(site.scope().shape(id))) kept.push_back(id);
  }
  require_for_rewrite(site.is({"concat"}) && !kept.empty() && !is_empty(site.result().shape),
                      "only a concat can do without it");
  if (kept.size() == 1) return rewriter.finish("identity", {{"x", kept}});
  rewriter.finish_with({{"values", kept}});
}

MaybeMatch resize_zero(const Site& site) {
  if (!site.is({"resize"}) || !site.is_constant("shape")) return {};
  if (!is_empty(Shape(site.integers("shape")))) return {};
  return Match{medium, "its 'shape' holds a 0, for a size that stays, which Core ML fails on"};
}

void spell_out_sizes(const Site& site, Rewriter& rewriter) {
  const Shape result = site.result().shape;
  const int first = result.rank() - static_cast<int>(site.shape("shape").count());
  require_for_rewrite(first >= 0 && result.slice(first).is_fixed() && !is_empty(result),
                      "the sizes are not known ahead");
  rewriter.finish_with({{"shape", {rewriter->integers({result.begin() + first, result.end()})}}});
}

MaybeMatch vector_matmul(const Site& site) {
  if (!site.is({"matmul"})) return {};
  // Apple's tests run a vector times a plain matrix.
  const int y_rank = site.shape("y").rank();
  if (y_rank != 1 && (site.shape("x").rank() != 1 || y_rank == 2)) return {};
  return Match{medium, "an operand has rank 1, with which matmul has failed to load or to run"};
}

void matmul_of_matrices(const Site& site, Rewriter& rewriter) {
  ir::Type product = site.result();
  std::vector<int32_t> added;
  Rewriter::Inputs matrices;
  const auto to_matrix = [&](const std::string& operand, int axis) {
    ir::Type type = rewriter.type_of(site.input(operand));
    if (type.shape.rank() != 1) return;
    require_for_rewrite(!site.flag("transpose_" + operand), "it transposes a vector");
    type.shape.insert(axis, 1);
    matrices.push_back(
        {operand,
         {rewriter.op("expand_dims",
                      {{"x", {site.input(operand)}}, {"axes", {rewriter->integers({axis})}}},
                      type)}});
    const int position = product.shape.rank() - (1 - axis);
    require_for_rewrite(position >= 0, "its declared shape is wrong");
    product.shape.insert(position, 1);
    added.push_back(axis - 2);
  };
  to_matrix("y", 1);
  to_matrix("x", 0);
  require_for_rewrite(
      product.shape.rank() == std::max({site.shape("x").rank(), site.shape("y").rank(), 2}),
      "its declared shape is wrong");
  std::sort(added.begin(), added.end());
  rewriter.finish("squeeze",
                  {{"x", {rewriter.op("matmul", rewriter.inputs_with(matrices), product)}},
                   {"axes", {rewriter->integers(added)}}});
}

/// The axes that a squeeze names and whose size is 1 or unknown.
std::vector<int32_t> squeezable_axes(const Site& site) {
  const Shape shape = site.shape("x");
  std::vector<int32_t> axes;
  for (const int64_t given : site.integers("axes")) {
    const int axis = ops::normalize_axis(given, shape.rank());
    if (shape[axis] == 1 || shape[axis] == Shape::kUnknown) axes.push_back(axis);
  }
  return axes;
}

MaybeMatch squeeze_size(const Site& site) {
  if (!site.is({"squeeze"}) || squeezable_axes(site).size() == site.integers("axes").size())
    return {};
  return Match{medium,
               fmt::format("it names an axis of {} whose size is not 1, which fails on the CPU",
                           site.shape("x"))};
}

void squeeze_only_ones(const Site& site, Rewriter& rewriter) {
  const std::vector<int32_t> axes = squeezable_axes(site);
  if (axes.empty()) return rewriter.finish("identity", {{"x", {site.input("x")}}});
  rewriter.finish_with({{"axes", {rewriter->integers(axes)}}});
}

/// What the op's shape rule gives; nothing unless all that it needs is declared.
ops::Types inferred_types(const Site& site) {
  const ir::Function& function = site.graph.function;
  bool declared = site.definition().rule != nullptr && !site.op().is_const();
  const auto look_at = [&](ValueId id) {
    const ir::Type& type = function[id].type;
    declared &= type.kind == ir::TypeKind::tensor && type.ranked && type.shape.is_fixed();
  };
  ir::for_each_use(site.op(), look_at);
  std::for_each(site.op().outputs.begin(), site.op().outputs.end(), look_at);
  // The shape of non_zero's result depends on its input's values.
  if (!declared || site.is({"non_zero"})) return {};
  ops::check_signature(site);
  return site.definition().rule(site);
}

MaybeMatch declared_shape(const Site& site) {
  const ops::Types inferred = inferred_types(site);
  for (size_t i = 0; i < std::min(inferred.size(), site.op().outputs.size()); ++i) {
    if (inferred[i].shape == site.output_shape(i)) continue;
    return Match{medium, fmt::format("its output is declared as {}, but its inputs give {}",
                                     site.output_shape(i), inferred[i].shape)};
  }
  return {};
}

constexpr Rule kShapeRules[] = {
    {"rank-limit", kFails, "merge the axes that stay together", rank_limit, merge_axes},
    {"empty-tensor", kFails, "leave the empty tensor out", empty_tensor, drop_empty_operands},
    {"resize-zero", kFails, "write the real size", resize_zero, spell_out_sizes},
    {"vector-matmul", kFails, "multiply matrices, and squeeze the product", vector_matmul,
     matmul_of_matrices},
    {"squeeze-size", kFails, "name only axes of size 1", squeeze_size, squeeze_only_ones},
    {"declared-shape", kFails, "convert the model again, with a newer coremltools", declared_shape},
};

}  // namespace

std::span<const Rule> shape_rules() { return kShapeRules; }

}  // namespace russet::rules
