#include "cpu/kernels/attention.h"

#include <algorithm>
#include <limits>
#include <numeric>

#define HWY_TARGET_INCLUDE "cpu/kernels/attention.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kQueries = 64 * kTileRows;
constexpr int64_t kQueriesAtOnce = int64_t{2} * kTileRows;
constexpr int64_t kKeys = 384;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

int64_t score_stride(const Attention& head) { return round_up(std::min(head.keys, kKeys), kLanes); }
int64_t sum_stride(const Attention& head) { return round_up(head.value_depth, kLanes); }

bool suits_tiles(const Attention& head) {
  return head.queries > 3 && head.depth > 0 && head.depth <= kMaxPackDepth;
}

/// So many keys and their values stay in the L2 cache.
int64_t keys_at_once(const Attention& head) {
  constexpr int64_t kFloats = 32768;
  const int64_t most = round_up(ceil_div(kFloats, head.depth + head.value_depth), kTileColumns);
  return std::min(most, score_stride(head));
}

int64_t panel_floats(int64_t depth, int64_t columns) {
  return round_up(depth, kPackStep) * round_up(columns, kTileColumns);
}

void pack_panels(const Weights& weights, Span depth, Span columns, float* panels, int64_t stride) {
  for (int64_t c = 0; c < columns.count; c += kTileColumns, panels += stride) {
    pack(weights, Arithmetic::floats, depth,
         {columns.first + c, std::min(kTileColumns, columns.count - c)}, panels);
  }
}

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
    for_vectors(count, [&](int64_t i, auto lanes) RUSSET_LOOP_BODY {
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
      const Floats weight = exp_of_negative(load(scores + i) - top);
      store(weight, scores + i);
      sum += weight;
    }
    const Floats rescale = exp(splat(highest) - top);
    highest = hn::GetLane(top);
    total = total * hn::GetLane(rescale) + sum_of_lanes(sum);
    return rescale;
  }
};

/// How many keys there are up to the last that one of the queries can see.
int64_t visible_keys(const Attention& head, Span queries) {
  if (head.mask == nullptr || !head.may_skip_masked_keys) return head.keys;
  int64_t visible = 0;
  for (int64_t q = queries.count - 1; q >= 0; --q) {
    const float* mask = head.mask + (queries.first + q) * head.mask_stride;
    int64_t end = head.keys;
    while (end - kLanes >= visible &&
           hn::AllTrue(kFloats, load(mask + end - kLanes) == splat(-kInfinity)))
      end -= kLanes;
    while (end > visible && mask[end - 1] == -kInfinity) --end;
    visible = end;
  }
  return visible;
}

/// The scores of one query, for keys that are rows. Whole vectors are written.
template <typename T>
void score_rows(const float* query, int64_t depth, const Weights& keys, int64_t count,
                float* scores) {
  for (int64_t first = 0; first < count; first += kLanes) {
    const T* rows[kLanes];
    Floats dots[kLanes];
    RUSSET_UNROLL for (int i = 0; i < kLanes; ++i) {
      rows[i] = keys.row<T>(std::min(first + i, count - 1));
      dots[i] = splat(0);
    }
    for_vectors(depth, [&](int64_t k, auto lanes) RUSSET_LOOP_BODY {
      const Floats x = load(query + k, lanes);
      RUSSET_UNROLL for (int i = 0; i < kLanes; ++i) dots[i] =
          hn::MulAdd(x, load(rows[i] + k, lanes), dots[i]);
    });
    store(sum_lanes_of_each(dots), scores + first);
  }
}

/// Adds the weighted values, which are rows of whole vectors, to one query's sums.
template <typename T, int kVectors>
void add_rows(const float* weights, int64_t count, const Weights& values, Span columns,
              float* sums) {
  for (int64_t c = columns.first; c < columns.first + columns.count; c += kVectors * kLanes) {
    Floats totals[kVectors];
    RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) totals[v] = load(sums + c + v * kLanes);
    for (int64_t key = 0; key < count; ++key) {
      const T* row = values.row<T>(key) + c;
      RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) totals[v] =
          hn::MulAdd(splat(weights[key]), load(row + v * kLanes), totals[v]);
    }
    RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) store(totals[v], sums + c + v * kLanes);
  }
}

/// Decoding's case: a query on its own does not repay packing the keys and values.
bool suits_one_query(const Attention& head) {
  return head.queries == 1 && head.query.depth.stride == 1 && head.key.transposed &&
         !head.value.transposed && head.key.coded == nullptr && head.value.coded == nullptr &&
         head.key.dtype == head.value.dtype && head.value_depth % kLanes == 0;
}

template <typename T>
void attend_one_query(const Attention& head, int64_t keys, float* sums, float* scores,
                      OnlineSoftmax& softmax) {
  const int64_t wide = head.value_depth / (4 * kLanes) * (4 * kLanes);
  Weights key = head.key;
  Weights value = head.value;
  for (int64_t first = 0; first < keys; first += kKeys) {
    const int64_t count = std::min(kKeys, keys - first);
    score_rows<T>(static_cast<const float*>(head.query.data), head.depth, key, count, scores);
    scale_row(
        sums, head.value_depth,
        softmax.add(scores, count, head.scale, head.mask == nullptr ? nullptr : head.mask + first));
    add_rows<T, 4>(scores, count, value, {0, wide}, sums);
    add_rows<T, 1>(scores, count, value, {wide, head.value_depth - wide}, sums);
    key.first = key.position(count);
    value.first = value.position(count);
  }
}

/// For so few queries that the keys and values are best read where they lie.
void attend_in_place(const Attention& head, Span queries, int64_t keys, float* sums, float* scores,
                     OnlineSoftmax* softmax) {
  Product score = {.rows = queries.count,
                   .depth = head.depth,
                   .inputs = head.query.from_row(queries.first),
                   .weights = head.key,
                   .epilogue = {.output = {scores}, .stride = score_stride(head)}};
  Product weighted_sum = {
      .rows = queries.count,
      .columns = head.value_depth,
      .inputs = {.data = scores, .rows = {.stride = score_stride(head)}},
      .weights = head.value,
      .epilogue = {.residual = {sums}, .output = {sums}, .stride = sum_stride(head)}};

  for (int64_t key = 0; key < keys; key += kKeys) {
    const int64_t count = score.columns = weighted_sum.depth = std::min(kKeys, keys - key);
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
}

/// Packs some keys and their values once, and takes a few queries at a time through both, so that
/// their scores stay in the L1 cache.
void attend_in_tiles(const Attention& head, Span queries, int64_t visible, float* sums,
                     float* scores, OnlineSoftmax* softmax) {
  float* const key_panels = scores + kQueriesAtOnce * score_stride(head);
  float* const value_panels = key_panels + panel_floats(head.depth, keys_at_once(head));
  HWY_ALIGN const float zeros[kKeys] = {};
  int64_t query_offsets[kMaxPackDepth];
  int64_t score_offsets[kKeys];
  for (int64_t i = 0; i < head.depth; ++i) query_offsets[i] = head.query.depth[i];
  std::iota(score_offsets, score_offsets + score_stride(head), 0);
  Prefetcher nothing;
  Tiles score = {.inputs = static_cast<const float*>(head.query.data),
                 .row_offsets = head.query.rows,
                 .depth_offsets = query_offsets,
                 .depth = head.depth,
                 .panels = key_panels,
                 .panel_stride = panel_floats(head.depth, 1),
                 .initial_sums = zeros,
                 .sums = scores,
                 .stride = score_stride(head),
                 .prefetcher = &nothing};
  Tiles weighted_sum = {.inputs = scores,
                        .row_offsets = {score.stride},
                        .depth_offsets = score_offsets,
                        .panels = value_panels,
                        .panel_stride = panel_floats(keys_at_once(head), 1),
                        .columns = {0, head.value_depth},
                        .initial_stride = sum_stride(head),
                        .stride = sum_stride(head),
                        .prefetcher = &nothing};
  for (int64_t part = 0; part * keys_at_once(head) < visible; ++part) {
    const Span keys = score.columns = part_of(visible, keys_at_once(head), part);
    weighted_sum.depth = keys.count;
    pack_panels(head.key, {0, head.depth}, keys, key_panels, score.panel_stride);
    pack_panels(head.value, keys, weighted_sum.columns, value_panels, weighted_sum.panel_stride);
    const int64_t groups = ceil_div(queries.count, kQueriesAtOnce);
    for (int64_t group = 0; group < groups; ++group) {
      const Span these = even_part_of(queries.count, 1, groups, group);
      score.rows = {queries.first + these.first, these.count};
      multiply_tiles(Arithmetic::floats, score);
      weighted_sum.rows = {0, these.count};
      weighted_sum.initial_sums = weighted_sum.sums = sums + these.first * weighted_sum.stride;
      for (int64_t q = 0; q < these.count; ++q) {
        const float* mask =
            head.mask == nullptr
                ? nullptr
                : head.mask + (score.rows.first + q) * head.mask_stride + keys.first;
        scale_row(
            weighted_sum.sums + q * weighted_sum.stride, head.value_depth,
            softmax[these.first + q].add(scores + q * score.stride, keys.count, head.scale, mask));
      }
      multiply_tiles(Arithmetic::floats, weighted_sum);
    }
  }
}

void attend_block(const Attention& head, Span queries, float* scratch) {
  float* sums = scratch;
  float* scores = sums + queries.count * sum_stride(head);
  std::fill(sums, scores, 0.0F);
  const int64_t keys = visible_keys(head, queries);
  OnlineSoftmax softmax[kQueries];
  if (suits_tiles(head)) {
    attend_in_tiles(head, queries, keys, sums, scores, softmax);
  } else if (!suits_one_query(head)) {
    attend_in_place(head, queries, keys, sums, scores, softmax);
  } else if (head.key.dtype == DType::fp16) {
    attend_one_query<Half>(head, keys, sums, scores, softmax[0]);
  } else {
    attend_one_query<float>(head, keys, sums, scores, softmax[0]);
  }
  for (int64_t q = 0; q < queries.count && head.keys > 0; ++q) {
    scale_row(sums + q * sum_stride(head), head.value_depth, splat(1 / softmax[q].total));
  }
  apply_epilogue(EpilogueKernel(head.epilogue), queries, {0, head.value_depth}, sums,
                 sum_stride(head));
}

}  // namespace

int64_t attention_scratch(const Attention& head) {
  const int64_t queries = std::min(head.queries, kQueries);
  if (!suits_tiles(head)) return checked_mul(queries, score_stride(head) + sum_stride(head));
  const int64_t keys = keys_at_once(head);
  return queries * sum_stride(head) + kQueriesAtOnce * score_stride(head) +
         panel_floats(head.depth, keys) + panel_floats(keys, head.value_depth);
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
