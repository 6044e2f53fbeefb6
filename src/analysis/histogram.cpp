#include "analysis/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "cpu/kernels/statistics.h"

namespace russet::analysis {
namespace {

float first_value_of(uint32_t key) { return std::bit_cast<float>(key << 16U); }

}  // namespace

inline size_t Histogram::index_of(uint32_t key) {
  uint16_t& end = page_ends_[key / kPageSize];
  if (end == 0) [[unlikely]] {
    counts_.grow(counts_.size() + kPageSize);
    end = counts_.size() / kPageSize;
  }
  return size_t{end} * kPageSize - kPageSize + key % kPageSize;
}

void Histogram::add_many(std::span<const float> values) {
  std::vector<uint32_t> counts(kernels::kLeadingBitsCounts);
  kernels::count_leading_bits(values.data(), std::ssize(values), counts.data());
  add_counts(counts, std::ssize(values));
}

void Histogram::add_counts(std::span<const uint32_t> counts, int64_t total) {
  zeros_ += total;
  for (uint32_t first = 0; first < kPages * kPageSize; first += kPageSize) {
    const uint32_t in_page = std::accumulate(&counts[first], &counts[first] + kPageSize, 0U);
    if (in_page == 0) continue;
    zeros_ -= in_page;
    for (uint32_t key = first; key < first + kPageSize; ++key) add_to_bin(key, counts[key]);
  }
}

void Histogram::add(std::span<const float> values) {
  constexpr size_t kMany = 1 << 15;
  if (values.size() >= kMany && values.size() <= UINT32_MAX) return add_many(values);
  // Zeros are filtered out with vectors first. After a ReLU they are half of the values, which
  // would defeat branch prediction.
  constexpr int64_t kBatch = 2048;
  int32_t keys[kBatch];
  page_ends_.resize(kPages);
  for (int64_t first = 0; first < std::ssize(values); first += kBatch) {
    const int64_t count = std::min(kBatch, std::ssize(values) - first);
    const int64_t nonzeros = kernels::leading_bits_of_nonzeros(&values[first], count, keys);
    for (int64_t i = 0; i < nonzeros; ++i) keys[i] = static_cast<int32_t>(index_of(keys[i]));
    counts_.increment(0, std::span(keys, nonzeros));
    zeros_ += count - nonzeros;
  }
}

void Histogram::add_to_bin(uint16_t key, int64_t count) {
  page_ends_.resize(kPages);
  counts_.add(index_of(key), count);
}

void Histogram::merge(const Histogram& other) {
  for (const Bin& bin : other.bins()) add_to_bin(bin.key, bin.count);
  zeros_ += other.zeros_;
}

std::vector<Histogram::Bin> Histogram::bins() const {
  constexpr float kLargest = std::numeric_limits<float>::max();
  std::vector<Bin> bins;
  for (uint32_t page = 0; page < page_ends_.size(); ++page) {
    if (page_ends_[page] == 0 || std::isinf(first_value_of(page * kPageSize))) continue;
    const size_t first = size_t{page_ends_[page]} * kPageSize - kPageSize;
    for (uint32_t i = 0; i < kPageSize; ++i) {
      if (counts_[first + i] == 0) continue;
      const uint16_t key = page * kPageSize + i;
      const float inner = first_value_of(key);
      const float outer = std::clamp(first_value_of(key + 1), -kLargest, kLargest);
      bins.push_back({key, std::min(inner, outer), std::max(inner, outer), counts_[first + i]});
    }
  }
  std::sort(bins.begin(), bins.end(), [](const Bin& a, const Bin& b) { return a.low < b.low; });
  return bins;
}

}  // namespace russet::analysis
