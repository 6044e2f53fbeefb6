#pragma once

#include <optional>

#include "backend/outer_sum.h"
#include "gpu/recording.h"

namespace russet::gpu {

class DeviceSum final : public backend::OuterSum {
 public:
  static bool fits(const Device& device, int64_t rows, int64_t columns);
  DeviceSum(std::shared_ptr<Device> device, int64_t rows, int64_t columns);

  int64_t rows() const { return rows_; }
  /// As add(), for vectors that a plan has on the device.
  void add_steps(const View& left, const View& right, Schedule& schedule) const;

  void add(const TensorView& left, const TensorView& right) override;
  void add_to(std::span<float> matrix) const override;

 private:
  /// The host's vectors are sent so many at a time.
  static constexpr int64_t kBatch = 512;

  void record_batch();

  const std::shared_ptr<Device> device_;
  const int64_t rows_;
  const int64_t columns_;
  const std::shared_ptr<const Buffer> sum_;
  std::optional<Recording> batch_;
  /// Where the left and the right vectors of a batch go.
  std::array<RegionId, 2> sent_ = {};
};

}  // namespace russet::gpu
