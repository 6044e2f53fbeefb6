#include "optimize/weights/weight_encoder.h"

#include <atomic>
#include <mutex>

#include "base/fail.h"
#include "cpu/kernels/extremes.h"
#include "optimize/weights/palette.h"
#include "optimize/weights/pruning.h"
#include "optimize/weights/weight_parts.h"

namespace russet::optimize {
namespace {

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
    if (job.has_channel_scales()) add("channel scales");
  }
  if (const std::optional<LinearScheme>& linear = job.scheme.linear) {
    add(std::string(dtype_name(linear->codes)));
    if (linear->granularity == Granularity::tensor)
      text += palette.is_on() ? " table" : " per tensor";
    if (linear->granularity == Granularity::channel) text += " per channel";
    if (linear->block_size != 0) text += fmt::format(" per block of {}", linear->block_size);
    if (job.hessian) add("GPTQ");
  }
  if (job.objective) add("calibrated");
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
      parts_ = compute_parts(*job);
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
                                    const std::optional<Hessian>& hessian,
                                    const std::optional<Objective>& objective) const {
  const auto skip = [](std::string reason) { return EncoderResult{{}, std::move(reason)}; };
  const Shape matrix = matrix_shape(weight.shape(), scheme.axes);
  if (std::string error = divisibility_error(matrix, scheme); !error.empty()) return skip(error);
  if (!is_finite(weight.tensor(), pool_)) return skip("not all finite");

  // The types and shapes of the parts are needed now, and two of them depend on the values.
  const auto job = std::make_shared<Job>(Job{weight, scheme, hessian, objective, pool_});
  Palettization& palette = job->scheme.palette;
  const bool is_lossless = palette.is_on() && palette.method == PaletteMethod::unique;
  const Tensor pruned = job->is_sparse() || is_lossless ? job->pruned(job->matrix()) : Tensor();
  Shape stored = weight.shape();
  if (job->is_sparse()) {
    stored = {count_kept(pruned)};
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
    const DType entry = job->has_channel_scales() ? DType::int8 : job->real();
    result.tables = lazy(&Parts::tables, scheme.linear ? scheme.linear->codes : entry, tables);
  }
  if (job->has_channel_scales()) {
    result.scales = lazy(&Parts::scales, job->real(), job->grid(matrix[0], 1));
  }
  if (scheme.linear) {
    const Shape blocks = scale_grid(matrix, *scheme.linear);
    Shape grid = job->grid(blocks[0], blocks[1]);
    if (palette.is_on()) grid.append({1, 1});
    result.scales = lazy(&Parts::scales, job->real(), grid);
    result.zero_points = lazy(&Parts::zero_points, scheme.linear->codes, grid);
  }
  if (objective) result.snr = last_->parts_of(job).snr;
  return {std::move(result)};
}

int64_t CompressedWeight::bytes() const {
  const auto bytes_of = [](const std::optional<ir::Constant>& part) {
    return part ? byte_size(part->dtype(), part->shape().count()) : 0;
  };
  return bytes_of(data) + bytes_of(mask) + bytes_of(tables) + bytes_of(scales) +
         bytes_of(zero_points);
}

}  // namespace russet::optimize
