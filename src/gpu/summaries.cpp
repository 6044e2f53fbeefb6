#include "gpu/summaries.h"

#include "gpu/outer_sum.h"
#include "ops/axes.h"

namespace russet::gpu {
namespace {

struct SummaryLayout {
  SummaryLayout(const Shape& shape, const backend::SummaryRequest& request)
      : bins(request.histogram ? 1 << 16 : 0),
        channels(request.channel_axis ? shape[*request.channel_axis] : 0) {}

  int64_t channel_part() const { return kHistogram + bins; }
  int64_t words() const { return channel_part() + channels * (2 + 2 * kChannelBins); }

  int64_t bins;
  int64_t channels;
};

void add_squares(const View& tensor, int axis, const DeviceSum& sum, Lowering& plan) {
  axis = ops::normalize_axis(axis, tensor.shape.rank());
  if (tensor.shape[axis] != sum.rows()) return;  // The op is about to fail.
  Shape order = ops::axes_from(0, tensor.shape.rank());
  std::swap(order[0], order[axis]);
  const View vectors =
      plan.reshape(with_axes(tensor, order), {sum.rows(), tensor.shape.count() / sum.rows()});
  sum.add_steps(vectors, vectors, plan.schedule());
}

}  // namespace

std::optional<View> summarize(const View& tensor, const backend::SummaryRequest& request,
                              Lowering& plan) {
  const SummaryLayout layout(tensor.shape, request);
  if (layout.words() >= tensor.shape.count() && request.squares.empty()) return std::nullopt;
  for (const auto& [axis, sum] : request.squares)
    add_squares(tensor, axis, static_cast<const DeviceSum&>(*sum), plan);
  const View summary = plan.temporary({layout.words()});
  plan.copy(broadcast(plan.hold(Tensor(DType::int32, {1})), summary.shape), summary);

  Step step = Lowering::map_of(tensor);
  step.shader = Shader::summary;
  step.constants.variant = request.histogram ? kCountsBits : kFindsRanges;
  step.parameters.rows = static_cast<int>(layout.channels);
  step.parameters.columns =
      static_cast<int>(tensor.shape.slice(request.channel_axis.value_or(-1) + 1).count());
  step.parameters.depth = static_cast<int>(layout.channel_part());
  plan.add_step(step, summary);
  // The channels' bins depend on the range of the whole.
  step.constants.variant = kCountsChannels;
  if (request.channel_axis) plan.add_step(step, summary);
  return summary;
}

backend::Summary read_summary(std::byte* words, const Shape& shape,
                              const backend::SummaryRequest& request) {
  const SummaryLayout layout(shape, request);
  const auto* counts = reinterpret_cast<const uint32_t*>(words);
  auto* sizes = reinterpret_cast<float*>(words);
  const std::span highs(sizes + layout.channel_part(), layout.channels);
  const std::span lows(highs.data() + layout.channels, layout.channels);
  for (float& low : lows) low = -low;
  return {.elements = shape.count(),
          .low = -sizes[kSizes + 1],
          .high = sizes[kSizes],
          .has_infinity = counts[kHasInfinity] != 0,
          .has_nan = counts[kHasNan] != 0,
          .histogram = {counts + kHistogram, counts + layout.channel_part()},
          .lows = lows,
          .highs = highs,
          .channel_counts = {counts + layout.channel_part() + 2 * layout.channels,
                             counts + layout.words()}};
}

}  // namespace russet::gpu
