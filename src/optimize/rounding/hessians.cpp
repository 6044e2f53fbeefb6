#include "optimize/rounding/hessians.h"

#include <algorithm>
#include <cmath>

#include "cpu/kernels/copy.h"
#include "ir/stages.h"
#include "ops/call.h"
#include "ops/weight_sites.h"
#include "optimize/rounding/panel.h"

namespace russet::optimize {

/// Gathers vectors until there are enough for an efficient product.
class Hessians::Sum {
 public:
  Sum(int64_t channels, backend::Backend& backend)
      : channels_(channels),
        pool_(backend.pool()),
        on_device_(backend.make_outer_sum(channels, channels)) {}

  /// What plans add to, for the vectors that never leave the device. May be null.
  backend::OuterSum* on_device() const { return on_device_.get(); }

  /// Takes the vectors along `axis`.
  void add(TensorView tensor, int axis) {
    if (tensor.shape[axis] != channels_) return;  // The op is about to fail.
    std::swap(tensor.shape[0], tensor.shape[axis]);
    std::swap(tensor.strides[0], tensor.strides[axis]);
    Tensor vectors(DType::fp32, tensor.shape);
    kernels::copy(tensor, vectors.mutable_view(), pool_);
    const int64_t count = vectors.count() / channels_;
    const float* values = vectors.values<float>().data();

    pending_.resize(channels_ * kBatch);
    for (int64_t done = 0; done < count;) {
      const int64_t taken = std::min(count - done, kBatch - filled_);
      for (int64_t c = 0; c < channels_; ++c) {
        std::copy_n(values + c * count + done, taken, pending_.data() + c * kBatch + filled_);
      }
      done += taken;
      filled_ += taken;
      if (filled_ == kBatch) flush();
    }
  }

  std::optional<Tensor> total() {
    if (filled_ > 0) flush();
    if (on_device_) {
      on_device_->add_to(sums());
      on_device_.reset();
    }
    if (!sum_) return std::nullopt;
    float trace = 0;
    for (int64_t c = 0; c < channels_; ++c) trace += sums()[c * (channels_ + 1)];
    return std::isnormal(trace) ? sum_ : std::nullopt;
  }

 private:
  static constexpr int64_t kBatch = 240;
  static constexpr int64_t kBand = 192;

  std::span<float> sums() {
    if (!sum_) sum_.emplace(DType::fp32, Shape{channels_, channels_});
    return sum_->mutable_values<float>();
  }

  void flush() {
    const Panel sum = {sums().data(), channels_};
    for (int64_t c = 0; c < channels_; c += kBand) {
      const Panel vectors = Panel{pending_.data(), kBatch}.from(c, 0);
      add_product(sum.from(c, c), vectors, vectors.transpose(), std::min(kBand, channels_ - c),
                  filled_, channels_ - c, pool_);
    }
    filled_ = 0;
  }

  int64_t channels_;
  ThreadPool& pool_;
  std::unique_ptr<backend::OuterSum> on_device_;
  /// [channels, kBatch], of which the first `filled_` columns are yet to be summed.
  std::vector<float> pending_;
  int64_t filled_ = 0;
  std::optional<Tensor> sum_;
};

Hessians::Hessians(const ir::Model& model, const Recipe& recipe, backend::Backend& backend) {
  if (!recipe.has(Step::gptq)) return;
  // The number of a weight's input channels, and all that it multiplies.
  using Readings = std::pair<int64_t, std::set<Input>>;
  std::map<const void*, Readings> readings;
  ir::for_each_function(model, [&](const std::string&, const ir::Function& function) {
    const ir::UseDef uses(function);
    for (const ops::WeightSite& site : ops::find_weight_sites(function, uses)) {
      const std::optional<ir::Constant>& weight = function[site.weight].constant;

      if (!weight || weight->shape().count() == 0) continue;
      if (!for_weight(recipe.weights, function, uses, site.weight, *site.op).gptq) continue;
      if (!site.summed_axis || !function[*site.input].type.is_float_tensor()) continue;
      by_weight_.try_emplace(weight->identity(), *weight, nullptr);
      readings[weight->identity()].first = weight->shape()[site.input_axis];
      readings[weight->identity()].second.insert({&function, *site.input, *site.summed_axis});
    }
  });

  std::map<Readings, std::shared_ptr<Sum>> sums;
  for (const auto& [identity, read] : readings) {
    std::shared_ptr<Sum>& sum = sums[read];
    if (!sum) {
      sum = std::make_shared<Sum>(read.first, backend);
      for (const Input& input : read.second) by_input_[input].push_back(sum);
    }
    by_weight_.at(identity).second = sum;
  }
}

std::set<ir::ValueId> Hessians::values_to_watch(const ir::Function& function) const {
  std::set<ir::ValueId> values;
  for (const auto& [input, sums] : by_input_) {
    if (input.function == &function) values.insert(input.value);
  }
  return values;
}

std::vector<std::pair<int, Hessians::Sum*>> Hessians::sums_of(const ir::Function& function,
                                                              ir::ValueId value) const {
  std::vector<std::pair<int, Sum*>> sums;
  for (const int axis : {-2, -1, 1}) {
    const auto found = by_input_.find({&function, value, axis});
    if (found == by_input_.end()) continue;
    for (const std::shared_ptr<Sum>& sum : found->second) sums.emplace_back(axis, sum.get());
  }
  return sums;
}

void Hessians::observe(const ir::Function& function, ir::ValueId value, const TensorView& tensor) {
  for (const auto& [axis, sum] : sums_of(function, value))
    sum->add(tensor, ops::normalize_axis(axis, tensor.shape.rank()));
}

bool Hessians::can_do_with_summary(const ir::Function& function, ir::ValueId value,
                                   backend::SummaryRequest& request) const {
  for (const auto& [axis, sum] : sums_of(function, value)) {
    if (sum->on_device() == nullptr) return false;
    request.squares.emplace_back(axis, sum->on_device());
  }
  return true;
}

std::optional<Hessian> Hessians::of(const ir::Constant& weight) const {
  const auto found = by_weight_.find(weight.identity());
  const std::optional<Tensor> sums =
      found == by_weight_.end() ? std::nullopt : found->second.second->total();
  return sums ? std::optional(Hessian{*sums}) : std::nullopt;
}

}  // namespace russet::optimize
