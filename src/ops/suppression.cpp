#include "ops/suppression.h"

#include <algorithm>
#include <cmath>

namespace russet::ops {
namespace {

RankedBox rank(const Boxes& boxes, int64_t index) {
  const float* scores = boxes.scores + index * boxes.classes;
  RankedBox box{index, 0, scores[0]};
  for (int64_t c = 1; c < boxes.classes; ++c) {
    if (scores[c] > box.score || std::isnan(box.score)) box = {index, c, scores[c]};
  }
  return box;
}

/// The length that two boxes share along x (axis 0) or y (axis 1).
float shared_length(const float* a, const float* b, int axis) {
  const float half_a = a[axis + 2] / 2;
  const float half_b = b[axis + 2] / 2;
  return std::max(0.0F, std::min(a[axis] + half_a, b[axis] + half_b) -
                            std::max(a[axis] - half_a, b[axis] - half_b));
}

/// 0 or NaN if a box has no area or a negative size, so such boxes take no part in suppression.
float intersection_over_union(const float* a, const float* b) {
  const float shared = shared_length(a, b, 0) * shared_length(a, b, 1);
  const float ratio = shared / (a[2] * a[3] + b[2] * b[3] - shared);
  // A threshold of 1 must suppress nothing, however the ratio was rounded.
  return std::min(ratio, 1.0F);
}

}  // namespace

std::span<const RankedBox> suppress_overlaps(const Boxes& boxes, const SuppressionRule& rule,
                                             RankedBox* scratch) {
  int64_t candidates = 0;
  for (int64_t i = 0; i < boxes.count; ++i) {
    const RankedBox box = rank(boxes, i);
    if (box.score >= rule.score_threshold) scratch[candidates++] = box;
  }
  std::sort(scratch, scratch + candidates, [](const RankedBox& a, const RankedBox& b) {
    return a.score != b.score ? a.score > b.score : a.index < b.index;
  });

  int64_t kept = 0;
  for (int64_t i = 0; i < candidates && kept < rule.max_boxes; ++i) {
    const RankedBox box = scratch[i];
    const auto suppresses = [&](const RankedBox& better) {
      return (!rule.per_class || better.best_class == box.best_class) &&
             intersection_over_union(boxes.coordinates + 4 * better.index,
                                     boxes.coordinates + 4 * box.index) > rule.iou_threshold;
    };
    if (std::none_of(scratch, scratch + kept, suppresses)) scratch[kept++] = box;
  }
  return {scratch, scratch + kept};
}

}  // namespace russet::ops
