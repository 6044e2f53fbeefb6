#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace russet::optimize {

/// One way to store a weight.
struct Offer {
  int64_t bytes;
  double loss;
};

/// The index of an offer for each weight, for the least total loss that it can find within
/// `budget`. If even the smallest offers pass that, it gives those.
std::vector<size_t> allocate_bytes(const std::vector<std::vector<Offer>>& offers, int64_t budget);

}  // namespace russet::optimize
