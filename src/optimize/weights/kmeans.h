#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace russet::optimize {

/// Counts values in bins with the precision of fp16 and the range of fp32, so that each fp16 number
/// has its own.
class ValueCounts {
 public:
  void add(std::span<const float> values);
  /// Counts one value `weight` times.
  void add(float value, double weight);

  /// The ascending centres of up to `clusters` clusters of bins with the least squared error of
  /// all. It leaves the bins empty, ready for other values.
  std::vector<double> take_kmeans(int clusters);

 private:
  struct Bin {
    uint32_t key;
    double count = 0;
    double sum = 0;
  };

  /// By key: one more than the position in `bins_`, or 0.
  std::vector<uint32_t> positions_;
  std::vector<Bin> bins_;
};

}  // namespace russet::optimize
