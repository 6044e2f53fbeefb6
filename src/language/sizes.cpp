#include "language/sizes.h"

#include <algorithm>

namespace russet::language {

Sizes::Sizes(const FeatureDescription& input, int axis) {
  const auto add_fixed = [&](const Shape& shape) {
    const int64_t size = shape.rank() + axis >= 0 ? shape[shape.rank() + axis] : 1;
    ranges_.push_back({size, size});
  };
  if (!input.enumerated_shapes.empty()) {
    std::for_each(input.enumerated_shapes.begin(), input.enumerated_shapes.end(), add_fixed);
  } else if (std::ssize(input.size_ranges) + axis >= 0) {
    const SizeRange range = input.size_ranges.end()[axis];
    ranges_.push_back({range.min, range.max == SizeRange::kUnbounded ? kEndless : range.max});
  } else {
    add_fixed(input.shape);
  }
  intersect(Sizes());
}

int64_t Sizes::at_least(int64_t size) const {
  int64_t best = 0;
  for (const auto& [min, max] : ranges_) {
    if (max >= size && (best == 0 || std::max(min, size) < best)) best = std::max(min, size);
  }
  return best;
}

int64_t Sizes::at_most(int64_t size) const {
  int64_t best = 0;
  for (const auto& [min, max] : ranges_) {
    if (min <= size) best = std::max(best, std::min(max, size));
  }
  return best;
}

void Sizes::intersect(const Sizes& other) {
  std::vector<SizeRange> common;
  for (const SizeRange& a : ranges_) {
    for (const SizeRange& b : other.ranges_) {
      const SizeRange both{std::max(a.min, b.min), std::min(a.max, b.max)};
      if (both.min <= both.max) common.push_back(both);
    }
  }
  ranges_ = std::move(common);
}

}  // namespace russet::language
