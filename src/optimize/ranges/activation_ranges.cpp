#include "optimize/ranges/activation_ranges.h"

#include <algorithm>
#include <vector>

#include "ops/traits.h"
#include "optimize/ranges/noise_model.h"
#include "optimize/ranges/range_methods.h"

namespace russet::optimize {
namespace {

/// Disjoint sets of values, each known by one of its members.
class DisjointSets {
 public:
  bool has(ir::ValueId value) const { return parents_.contains(value); }
  void join(ir::ValueId a, ir::ValueId b) { parents_[leader(b)] = leader(a); }

  ir::ValueId leader(ir::ValueId value) {
    for (;;) {
      ir::ValueId& parent = parents_.try_emplace(value, value).first->second;
      if (parent == value) return value;
      value = parent = parents_.at(parent);  // Halves the path, so that long chains stay cheap.
    }
  }

 private:
  std::map<ir::ValueId, ir::ValueId> parents_;
};

/// Joins each quantized concat with its inputs. One that stays in float is not joined, since it may
/// mix scales, as when a detector puts pixel coordinates beside probabilities.
DisjointSets concat_groups(const ir::Function& function, const std::set<ir::ValueId>& quantized) {
  std::vector<const ir::Operation*> concats;
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    if (ops::traits_of(op).concatenates && op.find("values") != nullptr) concats.push_back(&op);
  });
  std::reverse(concats.begin(), concats.end());
  DisjointSets groups;
  for (const ir::Operation* concat : concats) {
    for (const ir::ValueId output : concat->outputs) {
      if (!quantized.contains(output) && !groups.has(output)) continue;
      for (const ir::ValueId input : concat->find("values")->values) groups.join(output, input);
    }
  }
  return groups;
}

/// For the values that layers read, the ranges that put the least noise into those.
Ranges ranges_for_layers(const ir::Function& function,
                         const analysis::FunctionStatistics& statistics) {
  Ranges ranges;
  for (const ChannelGroup& group : find_channel_groups(function, ir::UseDef(function))) {
    const std::optional<NoiseModel> noise = NoiseModel::of(function, group, statistics);
    if (!noise) continue;
    for (const ir::ValueId value : group.values) {
      const analysis::ChannelHistograms* channels = channels_of(statistics, value);
      if (channels != nullptr) ranges[value] = noise->best_range(*channels).range;
    }
  }
  return ranges;
}

Range range_for(const analysis::TensorStatistics& seen, const Methods& methods) {
  if (methods.ranges == RangeMethod::minmax || (!seen.histogram && !seen.channels))
    return seen.range;
  const Distribution distribution = seen.histogram ? distribution_of(*seen.histogram, seen.range)
                                                   : distribution_of(*seen.channels);
  switch (methods.ranges) {
    case RangeMethod::percentile: return percentile_range(distribution, methods.percentile);
    case RangeMethod::entropy: return entropy_range(distribution);
    default: return mse_range(distribution).range;
  }
}

}  // namespace

std::string_view reason_to_stay_float(const analysis::TensorStatistics& seen) {
  if (seen.has_infinity) return "its input holds infinities";
  if (seen.range.low == seen.range.high) return "its input was zero in every sample";
  if (seen.histogram && holds_mask(distribution_of(*seen.histogram, seen.range))) {
    return "its input holds a mask";
  }
  return {};
}

Ranges choose_ranges(const ir::Function& function, const std::set<ir::ValueId>& quantized,
                     const analysis::FunctionStatistics& statistics, const Methods& methods) {
  const Ranges for_layers =
      methods.weigh_channels ? ranges_for_layers(function, statistics) : Ranges();
  DisjointSets groups = concat_groups(function, quantized);
  Ranges by_group;
  for (const ir::ValueId value : quantized) {
    by_group[groups.leader(value)].include(for_layers.contains(value)
                                               ? for_layers.at(value)
                                               : range_for(statistics.at(value), methods));
  }
  Ranges ranges;
  for (const ir::ValueId value : quantized) ranges[value] = by_group[groups.leader(value)];
  return ranges;
}

}  // namespace russet::optimize
