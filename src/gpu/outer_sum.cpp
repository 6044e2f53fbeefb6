#include "gpu/outer_sum.h"

#include <algorithm>
#include <functional>

#include "base/arithmetic.h"
#include "base/convert.h"
#include "gpu/views.h"

namespace russet::gpu {

bool DeviceSum::fits(const Device& device, int64_t rows, int64_t columns) {
  return std::max(rows, kBatch) * std::max(columns, kBatch) <= most_elements(device, 32);
}

DeviceSum::DeviceSum(std::shared_ptr<Device> device, int64_t rows, int64_t columns)
    : device_(std::move(device)),
      rows_(rows),
      columns_(columns),
      sum_(std::make_shared<Buffer>(*device_,
                                    aligned(*device_, byte_size(DType::fp32, rows * columns)),
                                    Buffer::Reach::device)) {
  sum_->fill_with_zeros();
}

void DeviceSum::add_steps(const View& left, const View& right, Schedule& schedule) const {
  // Short sums round less, and stay within every driver's limit on loops.
  constexpr int64_t kMostVectors = 4096;
  const View sum{
      schedule.add_region({sum_, 0, sum_->size()}), kWords, {rows_, columns_}, {columns_, 1}};
  Step step{
      .shader = Shader::tiles, .constants = {.steps = {kAdd + kOperandUnit}}, .result = sum.region};
  bind(step, kX, left);
  bind(step, kW, right);
  bind(step, kFirstOperand, sum);
  for_workgroups(step, ceil_div(rows_, kTile) * ceil_div(columns_, kTile));
  Parameters& p = step.parameters;
  p.rows = static_cast<int>(rows_);
  p.columns = static_cast<int>(columns_);
  p.inners[kX] = strides_of(left);
  p.inners[kW] = strides_of(right);
  describe(p.epilogue.grid, {{&sum, &p.epilogue.result}, {&sum, &p.epilogue.operands[0]}});
  for (int64_t first = 0; first < left.shape[1]; first += kMostVectors) {
    p.depth = static_cast<int>(std::min(kMostVectors, left.shape[1] - first));
    p.outers[kX].offset = static_cast<int>(left.offset + first * left.strides[1]);
    p.outers[kW].offset = static_cast<int>(right.offset + first * right.strides[1]);
    schedule.steps.push_back(step);
  }
}

void DeviceSum::record_batch() {
  Schedule schedule;
  const auto upload = [&](int64_t size, RegionId& sent) {
    View vectors{.shape = {size, kBatch}, .strides = {kBatch, 1}};
    std::tie(sent, vectors.region) =
        schedule.add_upload(*device_, byte_size(DType::fp32, size * kBatch));
    return vectors;
  };
  const View left = upload(rows_, sent_[0]);
  add_steps(left, upload(columns_, sent_[1]), schedule);
  ConstantStore store(*device_);
  batch_.emplace(*device_, std::move(schedule), store, [] { return VkPipelineCache(); });
}

void DeviceSum::add(const TensorView& left, const TensorView& right) {
  require_own_process();
  if (!batch_) record_batch();
  for (int64_t first = 0; first < left.shape[1]; first += kBatch) {
    const auto send = [&](TensorView vectors, RegionId region) {
      auto* room = reinterpret_cast<float*>(batch_.value().in_exchange(region));
      vectors.data = static_cast<const float*>(vectors.data) + first * vectors.strides[1];
      vectors.shape[1] = std::min(kBatch, vectors.shape[1] - first);
      std::fill_n(room, vectors.shape[0] * kBatch, 0.0F);
      convert(vectors, {room, DType::fp32, vectors.shape, {kBatch, 1}});
    };
    send(left, sent_[0]);
    send(right, sent_[1]);
    batch_.value().run();
  }
}

void DeviceSum::add_to(std::span<float> matrix) const {
  const Buffer fetched = sum_->fetched();
  std::ranges::transform(
      matrix, std::span(reinterpret_cast<const float*>(fetched.data()), rows_ * columns_),
      matrix.begin(), std::plus());
}

}  // namespace russet::gpu
