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

backend::SummaryRequest StatisticsObserver::summary_of(const ir::Function& function,
                                                       ir::ValueId value) const {
  const ChannelAxes& axes = functions_.at(&function).axes;
  const auto axis = axes.find(value);
  return {histograms_, axis != axes.end() ? std::optional(axis->second) : std::nullopt};
}

void StatisticsObserver::update(const ir::Function& function, ir::ValueId value,
                                const backend::Summary& summary,
                                FunctionRef<void(TensorStatistics&)> add) {
  if (summary.has_nan) fail(ErrorCode::bad_data, "the tensor '{}' holds NaN", function[value].name);
  std::unique_lock maps(maps_lock_);
  TensorStatistics& seen = (*functions_.at(&function).statistics)[value];
  std::mutex& own_lock = locks_[&seen];
  maps.unlock();
  const std::lock_guard lock(own_lock);
  seen.range.include({summary.low, summary.high});
  seen.has_infinity |= summary.has_infinity;
  seen.observations += 1;
  seen.elements += summary.elements;
  if (histograms_ && !seen.histogram) seen.histogram.emplace();
  const std::optional<int> axis = summary_of(function, value).channel_axis;
  if (axis && !seen.channels && !summary.has_infinity && summary.elements > 0) {
    seen.channels.emplace(function[value].type.shape[*axis]);
  }
  add(seen);
}

void StatisticsObserver::observe(const ir::Function& function, ir::ValueId value,
                                 const TensorView& tensor) {
  const int64_t count = tensor.shape.count();
  const std::span values(static_cast<const float*>(tensor.data), count);
  const kernels::Extremes found = kernels::find_extremes(values.data(), count);
  update(function, value, {count, found.min, found.max, found.has_infinity, found.has_nan},
         [&](TensorStatistics& seen) {
           if (histograms_) seen.histogram->add(values);
           const std::optional<int> axis = summary_of(function, value).channel_axis;
           if (!axis || found.has_infinity || count == 0) return;
           seen.channels->add(tensor, *axis, std::max(-found.min, found.max));
         });
}

void StatisticsObserver::observe_summary(const ir::Function& function, ir::ValueId value,
                                         const backend::Summary& summary) {
  update(function, value, summary, [&](TensorStatistics& seen) {
    if (histograms_) seen.histogram->add_counts(summary.histogram, summary.elements);
    if (!summary.lows.empty() && !summary.has_infinity)
      seen.channels->merge(ChannelHistograms(summary));
  });
}

}  // namespace russet::analysis
