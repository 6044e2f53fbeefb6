#pragma once

#include "support/test_model.h"

namespace russet::test {

/// A product and a softmax, on any number of rows of 8.
inline ir::Model small_classifier() {
  TestModel m;
  const ir::Type rows{DType::fp32, {Shape::kUnknown, Shape::kUnknown, 8}};
  const ir::ValueId weight = m->constant(random_tensor(DType::fp32, {8, 8}));
  const ir::ValueId scores =
      m->typed_op("linear", {{"x", {m->input("x", rows)}}, {"weight", {weight}}}, rows);
  return m.finish({m->typed_op("softmax", {{"x", {scores}}}, rows, "y")});
}

/// Writes `x` to the row of the state `cache` that `begin` and `end` give. Returns the product of
/// `x` with the rows as they were, and as they are.
inline ir::Model cached_rows() {
  TestModel m;
  const ir::Type rows{DType::fp16, {6, 5}};
  ir::Type state = rows;
  state.kind = ir::TypeKind::state;
  const ir::ValueId x = m->input("x", {DType::fp16, {1, 5}});
  const ir::ValueId begin = m->input("begin", {DType::int32, {2}});
  const ir::ValueId end = m->input("end", {DType::int32, {2}});
  const ir::ValueId cache = m->input("cache", state);
  const ir::ValueId before = m->typed_op("read_state", {{"input", {cache}}}, rows);
  const ir::ValueId updated = m->typed_op(
      "slice_update", {{"x", {before}}, {"update", {x}}, {"begin", {begin}}, {"end", {end}}}, rows);
  m->append({.type = "write_state",
             .name = "write",
             .inputs = {{"input", {cache}}, {"data", {updated}}}});
  const ir::ValueId after = m->typed_op("read_state", {{"input", {cache}}}, rows);
  const auto scores = [&](ir::ValueId keys) {
    return m->op("matmul", {{"x", {x}}, {"y", {keys}}, {"transpose_y", {m->flag(true)}}});
  };
  return m.finish({scores(before), scores(after)});
}

/// Appends `x` to a cache of 2 heads, at the place that the mask's length gives, and has 4 heads
/// attend to what is filled. As in a traced model, the result is reshaped by its own shape.
inline ir::Model growing_cache(int64_t context) {
  constexpr int64_t kAny = Shape::kUnknown;
  TestModel m;
  const ir::Type whole{DType::fp16, {1, 2, context, 8}};
  ir::Type state = whole;
  state.kind = ir::TypeKind::state;
  const ir::ValueId query = m->input("query", {DType::fp16, {1, 4, 1, 8}});
  const ir::ValueId x = m->input("x", {DType::fp16, {1, 2, 1, 8}});
  const ir::ValueId mask = m->input("mask", {DType::fp16, {1, 1, 1, kAny}});
  const ir::ValueId cache = m->input("cache", state);
  const auto sizes_of = [&](ir::ValueId id) {
    return m->typed_op("shape", {{"x", {id}}}, {DType::int32, {4}});
  };
  const auto bound = [&](const std::vector<int32_t>& added) {
    const ir::ValueId keys =
        m->op("gather", {{"x", {sizes_of(mask)}}, {"indices", {m->integers({3})}}});
    const ir::ValueId third = m->op("mul", {{"x", {keys}}, {"y", {m->integers({0, 0, 1, 0})}}});
    return m->op("add", {{"x", {third}}, {"y", {m->integers(added)}}});
  };
  const auto read = [&] { return m->typed_op("read_state", {{"input", {cache}}}, whole); };
  const auto any = [](int rank) { return ir::Type{DType::fp16, Shape::filled(rank, kAny)}; };
  const ir::ValueId begin = bound({0, 0, -1, 0});
  const ir::ValueId end = bound({1, 2, 0, 8});
  const ir::ValueId updated =
      m->typed_op("slice_update",
                  {{"x", {read()}}, {"update", {x}}, {"begin", {begin}}, {"end", {end}}}, whole);
  m->append({.type = "write_state",
             .name = "write",
             .inputs = {{"input", {cache}}, {"data", {updated}}}});
  ir::ValueId keys = m->typed_op(
      "slice_by_index", {{"x", {read()}}, {"begin", {m->integers({0, 0, 0, 0})}}, {"end", {end}}},
      any(4));
  keys = m->typed_op("expand_dims", {{"x", {keys}}, {"axes", {m->integers({2})}}}, any(5));
  keys = m->typed_op("tile", {{"x", {keys}}, {"reps", {m->integers({1, 1, 2, 1, 1})}}}, any(5));
  keys = m->typed_op("reshape", {{"x", {keys}}, {"shape", {m->integers({1, 4, -1, 8})}}}, any(4));
  const ir::ValueId mixed = m->typed_op(
      "scaled_dot_product_attention",
      {{"query", {query}}, {"key", {keys}}, {"value", {keys}}, {"attn_mask", {mask}}}, any(4));
  const ir::ValueId same =
      m->typed_op("reshape", {{"x", {mixed}}, {"shape", {sizes_of(mixed)}}}, any(4));
  return m.finish({m->typed_op("square", {{"x", {same}}}, any(4), "y")});
}

inline Features token_at(int position) {
  const auto seed = static_cast<uint32_t>(3 * position);
  return {{"query", random_tensor(DType::fp32, {1, 4, 1, 8}, seed + 1)},
          {"x", random_tensor(DType::fp32, {1, 2, 1, 8}, seed + 2)},
          {"mask", random_tensor(DType::fp32, {1, 1, 1, position + 1}, seed + 3)}};
}

inline Features row_at(int32_t row, uint32_t seed) {
  return {{"x", random_tensor(DType::fp32, {1, 5}, seed)},
          {"begin", Tensor::of<int32_t>({2}, {row, 0})},
          {"end", Tensor::of<int32_t>({2}, {row + 1, 5})}};
}

}  // namespace russet::test
