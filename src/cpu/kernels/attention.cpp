#include "cpu/kernels/attention.h"

#include <algorithm>
#include <limits>

#define HWY_TARGET_INCLUDE "cpu/kernels/attention.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kQueries = 32 * kTileRows;
constexpr int64_t kKeys = 384;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

int64_t score_stride(const Attention& head) { return round_up(std::min(head.keys, kKeys), kLanes); }
int64_t sum_stride(const Attention& head) { return round_up(head.value_depth, kLanes); }

void scale_row(float* row, int64_t count, Floats factor) {
  for (int64_t i = 0; i < count; i += kLanes) store(load(row + i) * factor, row + i);
}

/// The online softmax of one query, as in FlashAttention. Its weights are relative to the highest
/// score so far.
struct OnlineSoftmax {
  /// Finite, so that keys which are all masked get weights of zero.
  float highest = std::numeric_limits<float>::lowest();
  float total = 0;

  /// Turns more scores into weights, and returns the factor that rescales the earlier ones.
  HWY_INLINE Floats add(float* scores, int64_t count, float scale, const float* mask) {
    Floats top = splat(highest);
    for_vectors(count, [&](int64_t i, auto lanes) HWY_ATTR {
      Floats score = load(scores + i) * splat(scale);
      if (mask != nullptr) score += load(mask + i, lanes);
      if (lanes < kLanes)
        score = hn::IfThenElse(hn::FirstN(kFloats, lanes), score, splat(-kInfinity));
      store(score, scores + i);
      top = hn::Max(top, score);
    });
    top = hn::MaxOfLanes(kFloats, top);
    Floats sum = splat(0);
    for (int64_t i = 0; i < count; i += kLanes) {
      const Floats weight = exp(load(scores + i) - top);
      store(weight, scores + i);
      sum += weight;
    }
    const Floats rescale = exp(splat(highest) - top);
    highest = hn::GetLane(top);
    total = total * hn::GetLane(rescale) + sum_of_lanes(sum);
    return rescale;
  }
};

void attend_block(const Attention& head, Span queries, float* scratch) {
  float* sums = scratch;
  float* scores = sums + queries.count * sum_stride(head);
  std::fill(sums, scores, 0.0F);
  Product score = {.rows = queries.count,
                   .depth = head.depth,
                   .inputs = head.query,
                   .weights = head.key,
                   .epilogue = {.output = {scores}, .stride = score_stride(head)}};
  score.inputs.data = static_cast<const float*>(head.query.data) + head.query.rows[queries.first];
  Product weighted_sum = {
      .rows = queries.count,
      .columns = head.value_depth,
      .inputs = {.data = scores, .rows = {.stride = score_stride(head)}},
      .weights = head.value,
      .epilogue = {.residual = {sums}, .output = {sums}, .stride = sum_stride(head)}};

  OnlineSoftmax softmax[kQueries];
  for (int64_t key = 0; key < head.keys; key += kKeys) {
    const int64_t count = score.columns = weighted_sum.depth = std::min(kKeys, head.keys - key);
    multiply_one(score);
    for (int64_t q = 0; q < queries.count; ++q) {
      const float* mask =
          head.mask == nullptr ? nullptr : head.mask + (queries.first + q) * head.mask_stride + key;
      scale_row(sums + q * sum_stride(head), head.value_depth,
                softmax[q].add(scores + q * score_stride(head), count, head.scale, mask));
    }
    multiply_one(weighted_sum);
    score.weights.first += count * (head.key.transposed ? head.key.stride : 1);
    weighted_sum.weights.first += count * (head.value.transposed ? 1 : head.value.stride);
  }
  for (int64_t q = 0; q < queries.count && head.keys > 0; ++q) {
    scale_row(sums + q * sum_stride(head), head.value_depth, splat(1 / softmax[q].total));
  }
  apply_epilogue(EpilogueKernel(head.epilogue), queries, {0, head.value_depth}, sums,
                 sum_stride(head));
}

}  // namespace

int64_t attention_scratch(const Attention& head) {
  return checked_mul(std::min(head.queries, kQueries), score_stride(head) + sum_stride(head));
}

void attend(int64_t count, FunctionRef<Attention(int64_t)> head_at, float* scratch,
            ThreadPool& pool) {
  const Attention first = head_at(0);
  // The block size ignores the thread count, so that results do too: a block of few rows is summed
  // in a different order.
  const int64_t step = rows_per_block(first.queries, kQueries, 1, 1);
  const int64_t blocks = ceil_div(first.queries, step);
  pool.run(count * blocks, [&](int64_t task, int worker) HWY_ATTR {
    attend_block(head_at(task / blocks), part_of(first.queries, step, task % blocks),
                 scratch + worker * HWY_NAMESPACE::attention_scratch(first));
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(attention_scratch);
HWY_EXPORT(attend);

int64_t attention_scratch(const Attention& head) {
  return HWY_DYNAMIC_DISPATCH(attention_scratch)(head);
}

void attend(int64_t count, FunctionRef<Attention(int64_t)> head_at, float* scratch,
            ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(attend)(count, head_at, scratch, pool);
}

}  // namespace russet::kernels
#endif
