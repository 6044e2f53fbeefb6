#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backend/outer_sum.h"

namespace russet::backend {

/// What is wanted of an observed float tensor besides its range, if its elements are not.
struct SummaryRequest {
  bool histogram = false;
  std::optional<int> channel_axis;
  /// If a summary is sent, each of these has gained x x^T for the tensor's vectors along an axis.
  std::vector<std::pair<int, OuterSum*>> squares;
};

/// What a device may send in place of a tensor. Every range holds zero, and only finite elements.
struct Summary {
  int64_t elements = 0;
  float low = 0;
  float high = 0;
  bool has_infinity = false;
  bool has_nan = false;
  /// How many elements other than zeros have each value of the upper 16 bits.
  std::span<const uint32_t> histogram;
  /// By channel.
  std::span<const float> lows;
  std::span<const float> highs;
  /// As analysis::ChannelHistograms would count this tensor alone.
  std::span<const uint32_t> channel_counts;
};

}  // namespace russet::backend
