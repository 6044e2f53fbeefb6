#include "base/fail.h"
#include "cpu/bindings.h"
#include "cpu/coding/coded_weights.h"
#include "cpu/kernels/copy.h"
#include "cpu/kernels/sparse.h"
#include "ops/shapes.h"

namespace russet::cpu {
namespace {

/// Emits a kernel that decodes all of a weight.
void emit_decode(Lowering& plan, const kernels::CodedWeight& weight, Out<float> out) {
  constexpr int64_t kGrain = 1 << 16;
  plan.emit([=](const Frame& frame) {
    frame.pool.split(weight.shape.count(), kGrain, [&](int64_t begin, int64_t end) {
      kernels::decode(weight, begin, end - begin, frame[out] + begin);
    });
  });
}

/// Has `emit` write `value` as floats, which also hold the integers of a table exactly.
void write_as_floats(Lowering& plan, ir::ValueId value, FunctionRef<void(Out<float>)> emit) {
  const ops::TensorType type = plan.scope().type(value);
  if (is_float(type.dtype)) return emit(plan.write<float>(value, {}, Narrowing::by_kernel));
  const auto floats = plan.scratch<float>(type.shape.count());
  const auto integers = plan.write<int32_t>(value, {}, Narrowing::by_kernel);
  emit(floats);
  plan.emit([=](const Frame& frame) {
    kernels::copy(TensorView::row_major(frame[floats], DType::fp32, type.shape),
                  MutableTensorView::row_major(frame[integers], DType::int32, type.shape),
                  frame.pool);
  });
}

void decode(const ops::Call& call, Lowering& plan) {
  write_as_floats(plan, call.output(),
                  [&](Out<float> out) { emit_decode(plan, coded_weight(call), out); });
}

void check_mask(const Tensor& mask, const ops::Call& call, std::string_view data) {
  const int64_t marked = kernels::count_marked(mask);
  require(marked == call.shape(data).count(), "the mask marks {} elements, but '{}' has {}", marked,
          data, call.shape(data).count());
}

void sparse_to_dense(const ops::Call& call, Lowering& plan) {
  const Tensor mask =
      call.opset() >= ir::Opset::ios18 ? stored_form(call, "mask") : packed_form(call, "mask", 1);
  check_mask(mask, call, "nonzero_data");
  const auto stored = plan.read<Word>(call.input("nonzero_data"));
  const auto dense = plan.write<Word>(call.output());
  plan.emit([=](const Frame& frame) { kernels::spread(mask, frame[stored], frame[dense]); });
}

Tensor dense_codes(const Tensor& mask, const ops::Call& call, std::string_view data) {
  check_mask(mask, call, data);
  const Tensor stored = call.tensor(data).as(compute_dtype(call.dtype(data)));
  Tensor dense(stored.dtype(), mask.shape());
  kernels::spread(mask, static_cast<const Word*>(stored.view().data),
                  static_cast<Word*>(dense.mutable_view().data));
  return dense.as(call.dtype(data));
}

/// The mask of the decoded weight, in which a code has become a vector.
Tensor decoded_mask(const Tensor& mask, const kernels::CodedWeight& weight) {
  if (!weight.palette || weight.palette->vector_size == 1) return mask;
  const kernels::Palette& palette = *weight.palette;
  const auto [outer, size, inner] = ops::around_axis(mask.shape(), palette.vector_axis);
  const TensorView repeated = {
      mask.view().data, mask.dtype(), {outer * size, palette.vector_size, inner}, {inner, 0, 1}};
  return Tensor::copy_of(repeated).reshaped(weight.shape);
}

/// Decodes as if nothing were missing, since an element's place decides its block.
void decode_sparse(const ops::Call& call, Lowering& plan, std::string_view mask_parameter,
                   std::string_view data) {
  const Tensor code_mask = stored_form(call, mask_parameter);
  const kernels::CodedWeight weight = coded_weight(call, dense_codes(code_mask, call, data));
  const Tensor mask = decoded_mask(code_mask, weight);
  const auto dense = plan.scratch<float>(mask.count());
  const auto mask_out = plan.write<int32_t>(call.output(0), {}, Narrowing::by_kernel);
  emit_decode(plan, weight, dense);
  write_as_floats(plan, call.output(1), [&](Out<float> stored) {
    plan.emit([=](const Frame& frame) {
      kernels::collect(mask, frame[dense], frame[stored]);
      kernels::copy(mask.view(),
                    MutableTensorView::row_major(frame[mask_out], DType::int32, mask.shape()),
                    frame.pool);
    });
  });
}

}  // namespace

void bind_compression_ops(Bindings& bindings) {
  bindings.add("constexpr_affine_dequantize", decode);
  bindings.add("constexpr_blockwise_shift_scale", decode);
  bindings.add("constexpr_cast", decode);
  bindings.add("constexpr_lut_to_dense", decode);
  bindings.add("constexpr_sparse_to_dense", sparse_to_dense);
  bindings.add("constexpr_lut_to_sparse", [](const ops::Call& call, Lowering& plan) {
    decode_sparse(call, plan, "indices_mask", "indices_nonzero_data");
  });
  bindings.add("constexpr_sparse_blockwise_shift_scale", [](const ops::Call& call, Lowering& plan) {
    decode_sparse(call, plan, "data_mask", "nonzero_data");
  });
}

}  // namespace russet::cpu
