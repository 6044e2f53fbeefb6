#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "analysis/channel_histograms.h"
#include "analysis/histogram.h"
#include "ir/model.h"
#include "runtime/observer.h"

namespace russet::analysis {

/// What was seen of one value. None of it depends on the order in which it was seen.
struct TensorStatistics {
  /// Of the finite elements.
  Range range;
  bool has_infinity = false;
  /// How often the value was produced, and with how many elements in all.
  int64_t observations = 0;
  int64_t elements = 0;
  /// These two are set if the observer's Detail asked for them.
  std::optional<Histogram> histogram;
  std::optional<ChannelHistograms> channels;

  void merge(const TensorStatistics& other);
  /// Describes the value with each channel divided by its scale. It needs `channels`, and drops
  /// `histogram`.
  void divide_channels(std::span<const float> scales);
};

/// A value that no run reached has no entry.
using FunctionStatistics = std::map<ir::ValueId, TensorStatistics>;
/// By the labels of ir::for_each_function(). Every function has an entry.
using Statistics = std::map<std::string, FunctionStatistics>;

using ChannelAxes = std::map<ir::ValueId, int>;

/// What to gather besides ranges and sizes.
struct Detail {
  bool histograms = false;
  /// If set, it chooses the values whose channels to count apart. Their number must be fixed.
  std::function<ChannelAxes(const ir::Function&)> channels;
};

/// Gathers the statistics of watched values, which must be floats. A NaN throws. Several threads
/// may use it at once.
class StatisticsObserver : public runtime::Observer {
 public:
  /// Both must outlive the observer.
  StatisticsObserver(const ir::Model& model, Statistics& statistics, const Detail& detail = {});

  void observe(const ir::Function& function, ir::ValueId value, const TensorView& tensor) override;
  void observe_summary(const ir::Function& function, ir::ValueId value,
                       const backend::Summary& summary) override;
  /// For SessionOptions::summarize.
  backend::SummaryRequest summary_of(const ir::Function& function, ir::ValueId value) const;

 private:
  /// Calls `add` with the value's statistics, which no other thread has meanwhile.
  void update(const ir::Function& function, ir::ValueId value, const backend::Summary& summary,
              FunctionRef<void(TensorStatistics&)> add);

  struct Watched {
    FunctionStatistics* statistics;
    ChannelAxes axes;
  };
  std::unordered_map<const ir::Function*, Watched> functions_;
  bool histograms_;
  /// Guards the maps of statistics and of locks. Each value's own lock guards what was seen of it.
  std::mutex maps_lock_;
  std::unordered_map<const TensorStatistics*, std::mutex> locks_;
};

}  // namespace russet::analysis
