#include "optimize/fitting/moments.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "cpu/coding/conversion.h"

namespace russet::optimize {
namespace {

/// Enough vectors for an efficient product. It is no power of two, whose rows would evict each
/// other.
constexpr int64_t kBatch = 496;
/// The rows of a Hessian in one product, which leaves out the columns before them.
constexpr int64_t kTriangleBand = 96;
/// How much of its inputs' error a layer makes up for. All of it overfits the calibration data.
constexpr float kDriftShare = 0.5F;
/// Shares of the Hessian's mean diagonal that are added to it: always; for each element of a vector
/// over the number of vectors, since few vectors are little to trust; and for a weight that is also
/// looked up, whose rows then matter in every direction.
constexpr double kLeastDamping = 0.01;
constexpr double kScarcityDamping = 0.5;
constexpr double kLookupDamping = 0.1;

void subtract(Panel from, Panel taken, int64_t rows, int64_t count) {
  for (int64_t row = 0; row < rows; ++row) {
    std::transform(from.row(row), from.row(row) + count, taken.row(row), from.row(row),
                   std::minus());
  }
}

bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float x) { return std::isfinite(x); });
}

}  // namespace

Moments::Moments(int64_t size, int64_t groups, int64_t residual_size, backend::Backend& backend)
    : size_(size),
      groups_(groups),
      residual_size_(residual_size),
      pool_(backend.pool()),
      hessians_(DType::fp32, {groups, size / groups, size / groups}),
      inputs_(size * kBatch) {
  if (groups == 1) cross_on_device_ = backend.make_outer_sum(size + residual_size, size);
  if (cross_on_device_) hessian_on_device_ = backend.make_outer_sum(size, size);
}

void Moments::serve_only(const Tensor& matrix) {
  if (groups_ == 1 && !cross_on_device_ && 2 * matrix.shape()[0] < size_ + residual_size_) {
    only_weight_ = cpu::converted(matrix, DType::fp32, pool_);
  }
}

void Moments::add(const Vectors& inputs, const Vectors* exact, const VectorPairs* residual) {
  if (inputs.size() != size_) return;  // The op is about to fail.
  const int64_t outputs = only_weight_ ? only_weight_->shape()[0] : residual_size_;
  if (exact != nullptr) {
    cross_.resize((only_weight_ ? outputs : size_ + outputs) * (size_ / groups_));
    errors_.resize((size_ + outputs) * kBatch);
  }
  // A shape may depend on values, and then the two models' vectors do not pair up.
  const auto pairs_up = [&](const Vectors& other, int64_t size) {
    return other.count() == inputs.count() && other.size() == size;
  };
  if (exact != nullptr && !pairs_up(*exact, size_)) exact = &inputs;
  const bool has_residual = residual != nullptr && pairs_up(residual->exact, residual_size_) &&
                            pairs_up(residual->compressed, residual_size_);
  std::vector<float> room;
  for (int64_t done = 0; done < inputs.count();) {
    const int64_t count = std::min(inputs.count() - done, kBatch - waiting_);
    const Panel given = {inputs_.data() + waiting_, kBatch};
    inputs.copy(done, count, given);
    if (exact != nullptr) {
      const Panel errors = {errors_.data() + waiting_, kBatch};
      exact->copy(done, count, errors);
      subtract(errors, given, size_, count);
      if (has_residual) {
        room.resize(residual_size_ * count);
        residual->exact.copy(done, count, errors.from(size_, 0));
        residual->compressed.copy(done, count, {room.data(), count});
        subtract(errors.from(size_, 0), {room.data(), count}, residual_size_, count);
      }
      for (int64_t row = size_; row < size_ + outputs && !has_residual; ++row) {
        std::fill_n(errors.row(row), count, 0.0F);
      }
    }
    done += count;
    waiting_ += count;
    if (waiting_ == kBatch) flush();
  }
}

void Moments::flush() {
  const auto vectors = [&](const std::vector<float>& rows) {
    return TensorView{rows.data(), DType::fp32, {std::ssize(rows) / kBatch, waiting_}, {kBatch, 1}};
  };
  if (hessian_on_device_) {
    hessian_on_device_->add(vectors(inputs_), vectors(inputs_));
    if (!cross_.empty()) cross_on_device_->add(vectors(errors_), vectors(inputs_));
  } else {
    add_on_host();
  }
  count_ += std::exchange(waiting_, 0);
}

void Moments::collect() {
  if (waiting_ > 0) flush();
  if (!hessian_on_device_) return;
  hessian_on_device_->add_to(hessians_.mutable_values<float>());
  if (!cross_.empty()) cross_on_device_->add_to(cross_);
  hessian_on_device_.reset();
  cross_on_device_.reset();
}

void Moments::add_on_host() {
  const int64_t depth = size_ / groups_;
  const Panel sums = {hessians_.mutable_values<float>().data(), depth};
  pool_.run(groups_, [&](int64_t group, int /*worker*/) {
    const int64_t first = group * depth;
    const Panel inputs = Panel{inputs_.data(), kBatch}.from(first, 0);
    for (int64_t c = 0; c < depth; c += kTriangleBand) {
      add_product(sums.from(first + c, c), inputs.from(c, 0), inputs.from(c, 0).transpose(),
                  std::min(kTriangleBand, depth - c), waiting_, depth - c, pool_);
    }
    if (cross_.empty() || only_weight_) return;
    // A residual's rows follow those of the last group, which is then the only one.
    add_product(Panel{cross_.data(), depth}.from(first, 0),
                Panel{errors_.data(), kBatch}.from(first, 0), inputs.transpose(),
                depth + residual_size_, waiting_, depth, pool_);
  });
  if (!cross_.empty() && only_weight_) add_output_errors();
}

void Moments::add_output_errors() {
  const int64_t outputs = only_weight_->shape()[0];
  const Panel errors = {errors_.data(), kBatch};
  add_product(errors.from(size_, 0), {only_weight_->mutable_values<float>().data(), size_}, errors,
              outputs, size_, waiting_, pool_);
  add_product({cross_.data(), size_}, errors.from(size_, 0),
              Panel{inputs_.data(), kBatch}.transpose(), outputs, waiting_, size_, pool_);
}

Tensor Moments::drift_of(const Tensor& matrix) {
  const int64_t depth = size_ / groups_;
  const int64_t rows = matrix.shape()[0] / groups_;
  Tensor drift(DType::fp32, {matrix.shape()[0], depth});
  const std::span<float> out = drift.mutable_values<float>();
  if (only_weight_) {
    std::ranges::copy(cross_, out.begin());
  } else {
    Tensor weight = cpu::converted(matrix, DType::fp32, pool_);
    std::copy(cross_.begin() + size_ * depth, cross_.end(), out.begin());
    pool_.run(groups_, [&](int64_t group, int /*worker*/) {
      add_product(Panel{out.data(), depth}.from(group * rows, 0),
                  Panel{weight.mutable_values<float>().data(), depth}.from(group * rows, 0),
                  Panel{cross_.data(), depth}.from(group * depth, 0), rows, depth, depth, pool_);
    });
  }
  for (float& x : out) x *= kDriftShare;
  return drift;
}

std::optional<Objective> Moments::objective_for(const Tensor& matrix, bool is_looked_up) {
  collect();
  const std::span<const float> sums = hessians_.values<float>();
  if (!all_finite(sums) || std::ranges::all_of(sums, [](float x) { return x == 0; })) {
    return std::nullopt;
  }
  const int64_t depth = size_ / groups_;
  Objective objective;
  const auto owner = std::make_shared<Tensor>(hessians_);
  for (int64_t group = 0; group < groups_; ++group) {
    objective.hessians.push_back(
        {Tensor(DType::fp32, {depth, depth}, &sums[group * depth * depth], owner)});
  }
  objective.damping =
      kLeastDamping + kScarcityDamping * static_cast<double>(depth) / static_cast<double>(count_);
  if (is_looked_up) objective.damping += kLookupDamping;
  if (!is_looked_up && !cross_.empty() && all_finite(cross_)) objective.drift = drift_of(matrix);
  return objective;
}

}  // namespace russet::optimize
