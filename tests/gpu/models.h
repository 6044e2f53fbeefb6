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

inline Features row_at(int32_t row, uint32_t seed) {
  return {{"x", random_tensor(DType::fp32, {1, 5}, seed)},
          {"begin", Tensor::of<int32_t>({2}, {row, 0})},
          {"end", Tensor::of<int32_t>({2}, {row + 1, 5})}};
}

}  // namespace russet::test
