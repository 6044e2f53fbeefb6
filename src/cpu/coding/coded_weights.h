#pragma once

#include <optional>

#include "cpu/kernels/coded_weight.h"
#include "cpu/kernels/stream.h"
#include "ir/use_def.h"
#include "ops/call.h"

// The parameters of ops that encode and decode, in the forms that kernels take.

namespace russet::cpu {

/// The encoding of a `quantize` or a `dequantize`, if it has one scale for the whole tensor.
std::optional<kernels::Encoding> encoding_of(const ops::Call& call);

/// A weight that is stored as `values`, and has the type `dtype`.
kernels::CodedWeight plain_weight(const Tensor& values, DType dtype);

/// The weight that a constexpr op describes, unless that is constexpr_sparse_to_dense. The other
/// sparse ops give their codes, spread out to their places, as `dense_codes`.
kernels::CodedWeight coded_weight(const ops::Call& call,
                                  const std::optional<Tensor>& dense_codes = {});

/// The result of a constexpr_lut_to_dense whose `lut` is `tables`, which have no palette.
kernels::CodedWeight palettized_weight(const ops::Call& call, const kernels::CodedWeight& tables);

/// The result of a constexpr_blockwise_shift_scale whose `data` is not scaled yet.
kernels::CodedWeight scaled_weight(const ops::Call& call, kernels::CodedWeight data);

/// A stored constant, or the result of a chain of constexpr ops that are not sparse.
std::optional<kernels::CodedWeight> coded_weight_of(const ops::Scope& scope, const ir::UseDef& uses,
                                                    ir::ValueId value);

/// A parameter in its declared type, even if another op computes it.
Tensor stored_form(const ops::Call& call, std::string_view parameter);

/// The bytes of an iOS16 parameter, seen as the `bits`-wide integers that they hold.
Tensor packed_form(const ops::Call& call, std::string_view parameter, int bits);

}  // namespace russet::cpu
