#include "optimize/ranges/closing_range.h"

#include <algorithm>
#include <cmath>

#include "ops/call.h"
#include "ops/traits.h"

namespace russet::optimize {
namespace {

constexpr Range kEverything{-INFINITY, INFINITY};

/// Outside this, the op's result hardly depends on `value`.
Range distinct_to(const ops::Scope& scope, const ir::UseDef& uses, const ir::Operation& op,
                  ir::ValueId value) {
  const auto own = [&](const ir::Operation& reader) {
    const auto bounds = ops::traits_of(reader).flat_outside;
    if (bounds == nullptr || reader.input("x") != value) return kEverything;
    const auto [low, high] = bounds(ops::Call(scope, reader));
    return Range{std::min(low, 0.0F), std::max(high, 0.0F)};
  };
  if (!ops::traits_of(op).multiplies) return own(op);
  // A swish may be spelled as a value times its own gate, which is zero far down.
  const ir::Operation* gate = uses.producer(op.input(op.input("x") == value ? "y" : "x"));
  if (gate == nullptr || !ops::traits_of(*gate).bounds_result) return kEverything;
  return {own(*gate).low, INFINITY};
}

}  // namespace

std::optional<Range> distinct_range(const ir::Function& function, const ir::UseDef& uses,
                                    ir::ValueId result) {
  if (uses.is_returned(result) || uses.consumers(result).empty()) return std::nullopt;
  const ops::Scope scope(function);
  Range distinct;
  for (const ir::Operation* reader : uses.consumers(result)) {
    distinct.include(distinct_to(scope, uses, *reader, result));
  }
  return std::isinf(distinct.low) && std::isinf(distinct.high) ? std::nullopt
                                                               : std::optional(distinct);
}

analysis::ChannelHistograms narrowed(analysis::ChannelHistograms seen,
                                     const std::optional<Range>& distinct) {
  for (int64_t channel = 0; distinct && channel < seen.channels(); ++channel) {
    Range& range = seen.ranges[channel];
    range = {std::max(range.low, distinct->low / seen.divisors[channel]),
             std::min(range.high, distinct->high / seen.divisors[channel])};
  }
  return seen;
}

RangeAndError closing_range(const analysis::ChannelHistograms& seen, bool is_sequence,
                            std::span<const float> scales) {
  std::vector<double> importance;
  Range unclipped;
  for (int64_t channel = 0; channel < seen.channels(); ++channel) {
    importance.push_back(double{seen.divisors[channel]} * seen.divisors[channel]);
    // As in NoiseModel, a sequence's rare large values matter most.
    const float scale = scales.empty() ? 1 : scales[channel];
    const Range& range = seen.ranges[channel];
    if (is_sequence) unclipped.include({range.low / scale, range.high / scale});
  }
  return mse_range(distribution_of(seen, importance, scales), unclipped);
}

}  // namespace russet::optimize
