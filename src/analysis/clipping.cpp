#include "analysis/clipping.h"

#include <algorithm>
#include <cmath>

#include "base/convert.h"
#include "base/fail.h"
#include "cpu/kernels/statistics.h"

namespace russet::analysis {
namespace {

constexpr int kDrawnBins = 96;

/// One zero if the parameter is left out, and nothing if it is not a constant.
std::vector<double> numbers_of(const ir::Function& function, const ir::Operation& op,
                               std::string_view parameter) {
  if (op.find(parameter) == nullptr) return {0};
  const std::optional<ir::Constant>& constant = function[op.input(parameter)].constant;
  if (!constant) return {};
  const Tensor numbers = constant->tensor().as(DType::fp64);
  return {numbers.values<double>().begin(), numbers.values<double>().end()};
}

void widen(Interval& interval, double value) {
  interval = {std::min(interval.low, value), std::max(interval.high, value)};
}

}  // namespace

std::optional<Clipping> Clipping::of(const ir::Function& function, const ir::Operation& op) {
  if (op.type != "quantize" || op.outputs.empty()) return std::nullopt;
  const DType dtype = function[op.outputs[0]].type.dtype;
  const std::vector<double> scales = numbers_of(function, op, "scale");
  const std::vector<double> zero_points = numbers_of(function, op, "zero_point");
  const std::vector<double> axis = numbers_of(function, op, "axis");
  const bool usable = is_integer(dtype) && !scales.empty() && !zero_points.empty() &&
                      axis.size() == 1 && std::abs(axis[0]) <= Shape::kMaxRank;
  if (!usable) return std::nullopt;

  Clipping clipping;
  clipping.axis_ = static_cast<int>(axis[0]);
  const IntegerRange codes = range_of(dtype);
  for (size_t i = 0; i < std::max(scales.size(), zero_points.size()); ++i) {
    const double scale = scales[i % scales.size()];
    if (!std::isfinite(scale)) return std::nullopt;
    const double first = static_cast<double>(codes.min) - zero_points[i % zero_points.size()];
    const double last = static_cast<double>(codes.max) - zero_points[i % zero_points.size()];
    Interval& limits = clipping.limits_.emplace_back();
    widen(limits, (first - 0.5) * scale);
    widen(limits, (last + 0.5) * scale);
    widen(clipping.range_, first * scale);
    widen(clipping.range_, last * scale);
  }
  return clipping;
}

ClipCount Clipping::count(const TensorView& input) const {
  ClipCount counted{.elements = input.shape.count()};
  // With no gaps, memory is a series of runs that each belong to one channel, in turn.
  int64_t run = counted.elements;
  if (limits_.size() > 1) {
    const int axis = axis_ < 0 ? axis_ + input.shape.rank() : axis_;
    require(axis >= 0 && axis < input.shape.rank() && input.shape[axis] == std::ssize(limits_),
            "quantize has {} scales along axis {}, but its input has the shape {}", limits_.size(),
            axis_, input.shape);
    run = input.strides[axis];
  }
  for (int64_t first = 0; first < counted.elements; first += run) {
    const Interval& limits = limits_[first / run % limits_.size()];
    counted.clipped +=
        kernels::count_outside(static_cast<const float*>(input.data) + first, run,
                               static_cast<float>(limits.low), static_cast<float>(limits.high));
  }
  return counted;
}

Distribution distribution_of(const Histogram& histogram, const std::string& tensor,
                             const std::optional<Interval>& range) {
  Distribution result{tensor, range, range.value_or(Interval()), std::vector<double>(kDrawnBins),
                      histogram.zeros()};
  const std::vector<Histogram::Bin> bins = histogram.bins();
  if (bins.empty()) return result;
  widen(result.span, bins.front().low);
  widen(result.span, bins.back().high);

  const double width = (result.span.high - result.span.low) / kDrawnBins;
  for (const Histogram::Bin& bin : bins) {
    // It is narrower than one of the new bins, so it lies in two at most.
    const double from = (bin.low - result.span.low) / width;
    const double to = (bin.high - result.span.low) / width;
    const int index = std::min(static_cast<int>(from), kDrawnBins - 1);
    const double beyond = to > index + 1 ? (to - index - 1) / (to - from) : 0;
    result.counts[index] += static_cast<double>(bin.count) * (1 - beyond);
    result.counts[std::min(index + 1, kDrawnBins - 1)] += static_cast<double>(bin.count) * beyond;
  }
  return result;
}

}  // namespace russet::analysis
