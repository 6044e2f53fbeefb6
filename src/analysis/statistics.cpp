#include "analysis/statistics.h"

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cpu/kernels/extremes.h"
#include "ir/stages.h"

namespace russet::analysis {

namespace {

template <typename Part>
void merge_part(const std::optional<Part>& from, std::optional<Part>& to) {
  if (from && to) to->merge(*from);
  if (!to) to = from;
}

}  // namespace

void TensorStatistics::merge(const TensorStatistics& other) {
  range.include(other.range);
  has_infinity |= other.has_infinity;
  observations = checked_add(observations, other.observations);
  elements = checked_add(elements, other.elements);
  merge_part(other.histogram, histogram);
  merge_part(other.channels, channels);
}

void TensorStatistics::divide_channels(std::span<const float> scales) {
  ChannelHistograms& divided = channels.value();
  divided.divide(scales);
  histogram.reset();
  range = {};
  for (const Range& of_channel : divided.ranges) range.include(of_channel);
}

StatisticsObserver::StatisticsObserver(const ir::Model& model, Statistics& statistics,
                                       const Detail& detail)
    : histograms_(detail.histograms) {
  ir::for_each_function(model, [&](const std::string& label, const ir::Function& function) {
    functions_[&function] = {&statistics[label],
                             detail.channels ? detail.channels(function) : ChannelAxes()};
  });
}

void StatisticsObserver::observe(const ir::Function& function, ir::ValueId value,
                                 const TensorView& tensor) {
  const int64_t count = tensor.shape.count();
  const std::span values(static_cast<const float*>(tensor.data), count);
  const kernels::Extremes found = kernels::find_extremes(values.data(), count);
  if (found.has_nan) fail(ErrorCode::bad_data, "the tensor '{}' holds NaN", function[value].name);

  const Watched& watched = functions_.at(&function);
  std::unique_lock maps(maps_lock_);
  TensorStatistics& seen = (*watched.statistics)[value];
  std::mutex& own_lock = locks_[&seen];
  maps.unlock();
  const std::lock_guard lock(own_lock);
  seen.range.include({found.min, found.max});
  seen.has_infinity |= found.has_infinity;
  seen.observations += 1;
  seen.elements += count;
  if (histograms_) (seen.histogram ? *seen.histogram : seen.histogram.emplace()).add(values);

  const auto axis = watched.axes.find(value);
  if (axis == watched.axes.end() || found.has_infinity || count == 0) return;
  if (!seen.channels) seen.channels.emplace(function[value].type.shape[axis->second]);
  seen.channels->add(tensor, axis->second, std::max(-found.min, found.max));
}

}  // namespace russet::analysis
