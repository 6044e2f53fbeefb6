#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/counters.h"

namespace russet::analysis {

/// Counts floats by their upper 16 bits: the sign, the exponent and 7 bits of mantissa. So a bin is
/// at most 1/128 as wide as its values are large, no range need be known ahead, and the result does
/// not depend on the order of adding or merging.
///
/// Zeros are counted apart. Infinities and NaNs are left out.
class Histogram {
 public:
  struct Bin {
    /// The upper 16 bits of its values.
    uint16_t key;
    /// Its edges. The one nearer to zero belongs to it.
    float low;
    float high;
    int64_t count;

    bool operator==(const Bin&) const = default;
  };

  void add(std::span<const float> values);
  /// Adds `total` values, given how many have each key. The rest are zeros.
  void add_counts(std::span<const uint32_t> counts, int64_t total);
  void merge(const Histogram& other);
  /// These two restore a histogram from its bins() and zeros().
  void add_to_bin(uint16_t key, int64_t count);
  void add_zeros(int64_t count) { zeros_ += count; }

  /// Those that are not empty, from the lowest to the highest.
  std::vector<Bin> bins() const;
  int64_t zeros() const { return zeros_; }

 private:
  /// A page holds the bins of one sign and one exponent.
  static constexpr uint32_t kPageSize = 128;
  static constexpr uint32_t kPages = 512;

  /// For so many values as repay a table of every bin.
  void add_many(std::span<const float> values);
  /// Where a bin's count lies. Adds its page if need be.
  size_t index_of(uint32_t key);

  /// Where each page ends in `counts_`, in pages; 0 until it is first needed. Empty until any is.
  std::vector<uint16_t> page_ends_;
  Counters<int64_t> counts_;
  int64_t zeros_ = 0;
};

}  // namespace russet::analysis
