#pragma once

#include <cstdint>
#include <span>

namespace russet::ops {

/// What a detector proposes.
struct Boxes {
  /// [count, 4]: the centre's x and y, the width and the height.
  const float* coordinates;
  /// [count, classes], with at least one class.
  const float* scores;
  int64_t count;
  int64_t classes;
};

struct SuppressionRule {
  /// A box is dropped if its intersection over union with a better one exceeds this.
  float iou_threshold;
  /// A box is dropped if its best score is below this, or NaN.
  float score_threshold;
  /// Whether only boxes with the same best class suppress each other.
  bool per_class;
  int64_t max_boxes;
};

struct RankedBox {
  int64_t index;
  int64_t best_class;
  float score;
};

/// Greedy non-maximum suppression. `scratch` has room for every box; the result is its start, best
/// box first. Of equal boxes the earlier wins.
std::span<const RankedBox> suppress_overlaps(const Boxes& boxes, const SuppressionRule& rule,
                                             RankedBox* scratch);

}  // namespace russet::ops
