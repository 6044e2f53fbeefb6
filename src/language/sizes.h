#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "russet/description.h"

namespace russet::language {

/// Stands for no limit on a length.
inline constexpr int64_t kEndless = std::numeric_limits<int32_t>::max();

/// The sizes that one axis of an input may take.
class Sizes {
 public:
  /// Any size.
  Sizes() : ranges_{{1, kEndless}} {}
  /// `axis` counts from the end, which is -1. An axis that the input lacks has the size 1.
  Sizes(const FeatureDescription& input, int axis);

  /// The nearest that is allowed, or 0 if there is none.
  int64_t at_least(int64_t size) const;
  int64_t at_most(int64_t size) const;
  int64_t largest() const { return at_most(kEndless); }
  bool is_fixed() const { return at_least(1) == largest(); }

  /// Keeps only those that `other` allows too.
  void intersect(const Sizes& other);

 private:
  std::vector<SizeRange> ranges_;
};

}  // namespace russet::language
