#include "optimize/weights/weight_encoder.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "base/fail.h"
#include "cpu/coding/conversion.h"
#include "cpu/kernels/extremes.h"
#include "cpu/kernels/rounding.h"
#include "ir/reinterpret.h"
#include "optimize/rounding/gptq.h"
#include "optimize/weights/palette.h"
#include "optimize/weights/pruning.h"

namespace russet::optimize {
namespace {

/// The contents of a CompressedWeight, in any shapes.
struct Parts {
  Tensor data;
  Tensor mask;
  Tensor tables;
  Tensor scales;
  Tensor zero_points;
};

struct Job {
  ir::Constant weight;
  WeightScheme scheme;
  std::optional<Hessian> hessian;
  ThreadPool& pool;

  DType real() const { return weight.dtype(); }
  bool is_sparse() const { return scheme.pruning.is_on(); }
  Tensor matrix() const { return to_matrix(weight.tensor(), scheme.axes, pool); }
  Tensor pruned(const Tensor& all) const {
    return is_sparse() ? prune(all, scheme.pruning, pool) : all;
  }
  Tensor restored(const Tensor& elements) const {
    return from_matrix(elements, weight.shape(), scheme.axes, pool);
  }

  DType data_type() const {
    if (!scheme.palette.is_on()) return scheme.linear ? scheme.linear->codes : real();
    return ir::index_type(scheme.palette.bits);
  }

  /// A shape of the weight's rank, with these sizes for its outputs and inputs.
  Shape grid(int64_t outputs, int64_t inputs) const {
    Shape sizes = Shape::filled(weight.shape().rank(), 1);
    sizes[scheme.axes.output] = outputs;
    sizes[scheme.axes.input] = inputs;
    return sizes;
  }
};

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

/// Returns a byte for each element of the matrix.
Tensor quantize(Parts& parts, const Tensor& matrix, const LinearScheme& linear, const Job& job) {
  const std::vector<Encoding> encodings = choose_encodings(matrix, linear, job.real(), job.pool);
  const Shape blocks = scale_grid(matrix.shape(), linear);
  set_scales(parts, encodings, job.grid(blocks[0], blocks[1]), job);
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

Parts compute(const Job& job) {
  const WeightScheme& scheme = job.scheme;
  const Tensor matrix = job.pruned(job.matrix());
  Parts parts;
  Tensor data = matrix;
  if (scheme.palette.is_on()) {
    data = palettize(parts, matrix, job);
  } else if (scheme.linear) {
    data = quantize(parts, matrix, *scheme.linear, job);
  }
  data = job.restored(data);
  const bool is_coded = data.dtype() == DType::uint8;
  if (job.is_sparse()) {
    const Tensor mask = job.restored(sparsity_mask(matrix));
    parts.mask = packed(mask, DType::uint1);
    data = is_coded ? stored_elements<uint8_t>(data, mask) : stored_elements<float>(data, mask);
  }
  parts.data =
      is_coded ? packed(data, job.data_type()) : cpu::converted(data, job.real(), job.pool);
  return parts;
}

bool is_finite(const Tensor& weight, ThreadPool& pool) {
  std::atomic<bool> finite = true;
  const int64_t length = weight.count() / weight.shape()[0];
  for_each_run(weight, length, pool, [&](int64_t, std::span<const float> values) {
    const kernels::Extremes found = kernels::find_extremes(values.data(), length);
    if (found.has_infinity || found.has_nan) finite = false;
  });
  return finite;
}

/// Empty if the scheme's groups and blocks divide the matrix.
std::string divisibility_error(const Shape& matrix, const WeightScheme& scheme) {
  const auto error = [&](int axis, int64_t size) {
    return fmt::format("{} does not divide its {} {} channels", size, matrix[axis],
                       axis == 0 ? "output" : "input");
  };
  const PruningPattern pattern = pattern_of(scheme.pruning);
  if (matrix[pattern.axis] % pattern.length != 0) return error(pattern.axis, pattern.length);
  const int64_t group = scheme.palette.group_size;
  if (group != 0 && matrix[0] % group != 0) return error(0, group);
  const int64_t block = scheme.linear ? scheme.linear->block_size : 0;
  return block != 0 && matrix[1] % block != 0 ? error(1, block) : "";
}

std::string describe(const Job& job) {
  std::string text;
  const auto add = [&](const std::string& part) { text += text.empty() ? part : ", " + part; };
  const Palettization& palette = job.scheme.palette;
  if (job.is_sparse()) add("pruned");
  if (palette.is_on()) {
    add(fmt::format("{}-bit palette", palette.bits));
    if (palette.group_size != 0) text += fmt::format(" per {} channels", palette.group_size);
  }
  if (const std::optional<LinearScheme>& linear = job.scheme.linear) {
    add(std::string(dtype_name(linear->codes)));
    if (linear->granularity == Granularity::tensor)
      text += palette.is_on() ? " table" : " per tensor";
    if (linear->granularity == Granularity::channel) text += " per channel";
    if (linear->block_size != 0) text += fmt::format(" per block of {}", linear->block_size);
    if (job.hessian) add("GPTQ");
  }
  return text;
}

}  // namespace

class WeightEncoder::LastWeight {
 public:
  Parts parts_of(const std::shared_ptr<const Job>& job) {
    const std::lock_guard lock(mutex_);
    if (job != job_) {
      job_ = nullptr;
      parts_ = {};
      parts_ = compute(*job);
      job_ = job;
    }
    return parts_;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const Job> job_;
  Parts parts_;
};

WeightEncoder::WeightEncoder(ThreadPool& pool)
    : pool_(pool), last_(std::make_shared<LastWeight>()) {}

EncoderResult WeightEncoder::encode(const ir::Constant& weight, WeightScheme scheme,
                                    const std::optional<Hessian>& hessian) const {
  const auto skip = [](std::string reason) { return EncoderResult{{}, std::move(reason)}; };
  const Shape matrix = matrix_shape(weight.shape(), scheme.axes);
  if (std::string error = divisibility_error(matrix, scheme); !error.empty()) return skip(error);
  if (!is_finite(weight.tensor(), pool_)) return skip("not all finite");

  // The types and shapes of the parts are needed now, and two of them depend on the values.
  const auto job = std::make_shared<Job>(Job{weight, scheme, hessian, pool_});
  Palettization& palette = job->scheme.palette;
  const bool is_lossless = palette.is_on() && palette.method == PaletteMethod::unique;
  const Tensor pruned = job->is_sparse() || is_lossless ? job->pruned(job->matrix()) : Tensor();
  Shape stored = weight.shape();
  if (job->is_sparse()) {
    stored = {count_stored(sparsity_mask(pruned))};
    const auto zeros = static_cast<double>(matrix.count() - stored[0]);
    if (zeros < scheme.pruning.min_sparsity * static_cast<double>(matrix.count())) {
      return skip("too few zeros");
    }
  }
  if (is_lossless) {
    const std::optional<int> bits = lossless_bits(pruned, palette, job->is_sparse());
    if (!bits) return skip(fmt::format("more than {} distinct values", 1 << palette.bits));
    palette.bits = *bits;
  }

  const auto lazy = [&](Tensor Parts::*part, DType dtype, const Shape& shape) {
    return ir::Constant(dtype, shape, [=, last = last_] {
      return ir::reinterpreted(last->parts_of(job).*part, dtype, shape);
    });
  };
  CompressedWeight result = {job->scheme, lazy(&Parts::data, job->data_type(), stored)};
  result.description = describe(*job);
  if (job->is_sparse()) result.mask = lazy(&Parts::mask, DType::uint1, weight.shape());
  if (palette.is_on()) {
    Shape tables = job->grid(count_tables(matrix, palette), 1);
    tables.append({int64_t{1} << palette.bits, 1});
    result.tables =
        lazy(&Parts::tables, scheme.linear ? scheme.linear->codes : job->real(), tables);
  }
  if (scheme.linear) {
    const Shape blocks = scale_grid(matrix, *scheme.linear);
    Shape grid = job->grid(blocks[0], blocks[1]);
    if (palette.is_on()) grid.append({1, 1});
    result.scales = lazy(&Parts::scales, job->real(), grid);
    result.zero_points = lazy(&Parts::zero_points, scheme.linear->codes, grid);
  }
  return {std::move(result)};
}

}  // namespace russet::optimize
