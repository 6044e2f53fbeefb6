#include "optimize/weights/weight_parts.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "base/half.h"
#include "cpu/coding/conversion.h"
#include "cpu/kernels/rounding.h"
#include "optimize/rounding/gptq.h"
#include "optimize/weights/fitted_palette.h"
#include "optimize/weights/palette.h"
#include "optimize/weights/pruning.h"

namespace russet::optimize {
namespace {

/// From a byte for each code.
Tensor packed(const Tensor& codes, DType dtype) {
  if (bit_width(dtype) == 8) return codes;
  Tensor stream(dtype, codes.shape());
  kernels::pack_codes(codes.values<uint8_t>(), bit_width(dtype), codes_of(stream).data());
  return stream;
}

void set_scales(Parts& parts, const std::vector<Encoding>& encodings, const Shape& grid,
                const Job& job) {
  const Shape count = {std::ssize(encodings)};
  Tensor scales(DType::fp32, count);
  Tensor zero_points(DType::uint8, count);
  std::transform(encodings.begin(), encodings.end(), scales.mutable_values<float>().begin(),
                 [](const Encoding& encoding) { return encoding.scale; });
  std::transform(
      encodings.begin(), encodings.end(), codes_of(zero_points).begin(),
      [](const Encoding& encoding) { return static_cast<uint8_t>(encoding.zero_point); });
  const WeightAxes axes = job.scheme.axes;
  parts.scales = from_matrix(cpu::converted(scales, job.real(), job.pool), grid, axes, job.pool);
  parts.zero_points = packed(from_matrix(zero_points, grid, axes, job.pool), encodings[0].dtype);
}

/// Returns the tables as they will be decoded, so that elements can choose among those.
Tensor quantize_tables(Parts& parts, const Tensor& tables, const LinearScheme& linear,
                       const Job& job) {
  const Tensor matrix = tables.reshaped({1, tables.count(), 1});
  const std::vector<Encoding> encodings = choose_encodings(matrix, linear, job.real(), job.pool);
  const Tensor codes = round_to_nearest(matrix, encodings, job.real(), job.pool);
  set_scales(parts, encodings, job.grid(1, 1), job);
  parts.tables = packed(codes, linear.codes);

  const TensorView stored =
      TensorView::row_major(parts.tables.bytes().data(), linear.codes, tables.shape());
  Tensor decoded = Tensor::copy_of(stored).as(DType::fp32);
  for (float& entry : decoded.mutable_values<float>()) {
    entry = (entry - static_cast<float>(encodings[0].zero_point)) * encodings[0].scale;
  }
  return decoded.as(job.real()).as(DType::fp32);
}

/// Returns a byte for each element of the matrix.
Tensor palettize(Parts& parts, const Tensor& matrix, const Job& job) {
  Tensor tables = choose_tables(matrix, job.scheme.palette, job.is_sparse(), job.real(), job.pool);
  parts.tables = tables.as(job.real());
  if (job.scheme.linear) tables = quantize_tables(parts, tables, *job.scheme.linear, job);
  return nearest_entries(matrix, tables, job.pool);
}

std::vector<Encoding> choose_scales(Parts& parts, const Tensor& matrix, const Job& job) {
  const LinearScheme& linear = job.scheme.linear.value();
  std::vector<Encoding> encodings = choose_encodings(matrix, linear, job.real(), job.pool);
  const Shape blocks = scale_grid(matrix.shape(), linear);
  set_scales(parts, encodings, job.grid(blocks[0], blocks[1]), job);
  return encodings;
}

/// Returns a byte for each element of the matrix.
Tensor quantize(Parts& parts, const Tensor& matrix, const Job& job) {
  const std::vector<Encoding> encodings = choose_scales(parts, matrix, job);
  return job.hessian ? round_with_gptq(matrix, encodings, job.real(), *job.hessian, job.pool)
                     : round_to_nearest(matrix, encodings, job.real(), job.pool);
}

/// A 1 for each element that is stored. There is one even if all are zero, as files need.
Tensor sparsity_mask(const Tensor& pruned) {
  Tensor mask(DType::uint8, pruned.shape());
  const std::span<const float> values = pruned.values<float>();
  const std::span<uint8_t> out = codes_of(mask);
  std::transform(values.begin(), values.end(), out.begin(), [](float x) { return x != 0 ? 1 : 0; });
  if (std::find(out.begin(), out.end(), 1) == out.end()) out[0] = 1;
  return mask;
}

int64_t count_stored(const Tensor& mask) {
  const std::span<const uint8_t> all = mask.values<uint8_t>();
  return std::count(all.begin(), all.end(), 1);
}

template <typename T>
Tensor stored_elements(const Tensor& dense, const Tensor& mask) {
  Tensor stored(dense.dtype(), {count_stored(mask)});
  const std::span<T> out = stored.mutable_values<T>();
  const T* from = dense.values<T>().data();
  const uint8_t* bit = mask.values<uint8_t>().data();
  for (size_t i = 0; i < out.size(); i += *bit++) out[i] = *from++;
  return stored;
}

/// Like palettize(), with error feedback. `mask` is null, or marks the elements that are stored.
Tensor fit_to_palette(Parts& parts, const ErrorFeedback& feedback, const uint8_t* mask,
                      const Job& job, double& loss) {
  const FittedPalette fitted =
      fit_palette(feedback, job.scheme.palette, mask, job.real(), [&](const Tensor& tables) {
        parts.tables = tables.as(job.real());
        const Tensor rounded = parts.tables.as(DType::fp32);
        return job.scheme.linear ? quantize_tables(parts, rounded, *job.scheme.linear, job)
                                 : rounded;
      });
  if (job.has_channel_scales()) {
    parts.tables = fitted.tables.as(DType::int8);
    parts.scales = fitted.scales.as(job.real());
  }
  loss = fitted.loss;
  return fitted.indices;
}

double total_of(const std::vector<double>& losses) {
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

Tensor fit_to_integers(Parts& parts, const ErrorFeedback& feedback, const Tensor& pruned,
                       const uint8_t* mask, const Job& job, double& loss) {
  const std::vector<Encoding> encodings = choose_scales(parts, pruned, job);
  const int64_t per_encoding = pruned.count() / std::ssize(encodings);
  const int64_t columns = feedback.columns();
  Tensor codes(DType::uint8, pruned.shape());
  uint8_t* out = codes_of(codes).data();
  loss = total_of(feedback.round([&](int64_t row, int64_t column, float wanted, float) {
    const int64_t index = row * columns + column;
    if (mask != nullptr && mask[index] == 0) return 0.0F;
    const Encoding& encoding = encodings[index / per_encoding];
    const Steps steps = steps_of(encoding, job.real());
    const float step =
        std::min(steps.highest, std::max(steps.lowest, std::rint(wanted / encoding.scale)));
    out[index] = static_cast<uint8_t>(static_cast<int32_t>(step) + encoding.zero_point);
    return step * encoding.scale;
  }));
  return codes;
}

/// What is kept makes up for what is pruned, as in SparseGPT (Frantar and Alistarh, 2023).
Tensor fit_to_floats(const ErrorFeedback& feedback, const uint8_t* mask, const Job& job,
                     double& loss) {
  const float largest = job.real() == DType::fp16 ? kHalfMax : std::numeric_limits<float>::max();
  const int64_t columns = feedback.columns();
  Tensor kept(DType::fp32, feedback.matrix().shape());
  float* out = kept.mutable_values<float>().data();
  loss = total_of(feedback.round([&](int64_t row, int64_t column, float wanted, float) {
    const int64_t index = row * columns + column;
    return out[index] = mask[index] == 0 ? 0 : std::clamp(wanted, -largest, largest);
  }));
  return kept;
}

/// Returns a byte, or if it is only pruned a float, for each element of the matrix.
Tensor fit(Parts& parts, const Tensor& whole, const Tensor& pruned, const uint8_t* mask,
           const Job& job) {
  const ErrorFeedback feedback(whole, job.objective ? &*job.objective : nullptr, job.pool);
  double loss = 0;
  Tensor data = job.scheme.palette.is_on() ? fit_to_palette(parts, feedback, mask, job, loss)
                : job.scheme.linear ? fit_to_integers(parts, feedback, pruned, mask, job, loss)
                                    : fit_to_floats(feedback, mask, job, loss);
  if (job.objective) {
    // A weight of zeros loses the whole signal.
    const double signal = total_of(feedback.round([](auto...) { return 0.0F; }));
    parts.snr = loss > 0 ? 10 * std::log10(signal / loss) : INFINITY;
  }
  return data;
}

}  // namespace

Tensor Job::pruned(const Tensor& all) const {
  if (!is_sparse()) return all;
  return objective ? prune_by_effect(all, scheme.pruning, objective->hessians, pool)
                   : prune(all, scheme.pruning, pool);
}

int64_t count_kept(const Tensor& pruned) { return count_stored(sparsity_mask(pruned)); }

Parts compute_parts(const Job& job) {
  const Tensor whole = job.matrix();
  const Tensor matrix = job.pruned(whole);
  const Tensor kept = job.is_sparse() ? sparsity_mask(matrix) : Tensor();
  Parts parts;
  Tensor data = matrix;
  if (job.objective || job.has_channel_scales()) {
    data =
        fit(parts, whole, matrix, job.is_sparse() ? kept.values<uint8_t>().data() : nullptr, job);
  } else if (job.scheme.palette.is_on()) {
    data = palettize(parts, matrix, job);
  } else if (job.scheme.linear) {
    data = quantize(parts, matrix, job);
  }
  data = job.restored(data);
  const bool is_coded = data.dtype() == DType::uint8;
  if (job.is_sparse()) {
    const Tensor mask = job.restored(kept);
    parts.mask = packed(mask, DType::uint1);
    data = is_coded ? stored_elements<uint8_t>(data, mask) : stored_elements<float>(data, mask);
  }
  parts.data =
      is_coded ? packed(data, job.data_type()) : cpu::converted(data, job.real(), job.pool);
  return parts;
}

}  // namespace russet::optimize
