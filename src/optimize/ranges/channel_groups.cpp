#include "optimize/ranges/channel_groups.h"

#include <algorithm>
#include <set>

#include "base/convert.h"
#include "cpu/kernels/copy.h"
#include "ops/call.h"
#include "ops/storage.h"
#include "ops/traits.h"

namespace russet::optimize {
namespace {

/// Finds the group of one layer's input by a flood fill. `unscalable` collects the values from
/// which a fill along the same channels has failed, so that no region is filled twice.
class GroupFinder {
 public:
  GroupFinder(const ir::Function& function, const ir::UseDef& uses, ir::ValueId start, int axis,
              std::set<ir::ValueId>& unscalable)
      : function_(function),
        uses_(uses),
        scope_(function),
        members_{start},
        unscalable_(unscalable) {
    group_ = {.axis = axis, .channels = function[start].type.shape[axis], .values = {start}};
  }

  ChannelGroup find() {
    if (flood()) return group_;
    unscalable_.insert(group_.values.begin(), group_.values.end());
    group_.values.resize(1);
    group_.sources.clear();
    group_.layers.clear();
    for (const ir::Operation* reader : uses_.consumers(group_.values[0])) {
      if (is_layer_on(*reader, group_.values[0])) group_.layers.push_back(reader);
    }
    return group_;
  }

 private:
  /// False if a value is made or read by an op whose result a scale would change.
  bool flood() {
    size_t next = 0;
    while (next < group_.values.size()) {  // The list grows as it is walked.
      const ir::ValueId value = group_.values[next++];
      if (unscalable_.contains(value)) return false;
      const ir::Operation* producer = uses_.producer(value);
      if (producer == nullptr || uses_.is_returned(value) || !has_channels(value)) return false;
      if (is_source(*producer)) {
        group_.sources.push_back(producer);
      } else if (!pass_through(*producer)) {
        return false;
      }
      for (const ir::Operation* reader : uses_.consumers(value)) {
        if (is_layer_on(*reader, value)) {
          group_.layers.push_back(reader);
        } else if (!pass_through(*reader)) {
          return false;
        }
      }
    }
    return true;
  }

  bool has_channels(ir::ValueId value) const {
    const ir::Type& type = function_[value].type;
    return type.is_float_tensor() && type.ranked && type.shape.rank() > group_.axis &&
           type.shape[group_.axis] == group_.channels;
  }

  bool works_along_axis(const ir::Operation& op) const {
    return ops::traits_of(op).channel_axis(ops::Call(scope_, op)) == group_.axis;
  }

  bool is_layer_on(const ir::Operation& op, ir::ValueId value) const {
    if (!ops::traits_of(op).is_dense_layer() || !works_along_axis(op) || op.outputs.empty() ||
        op.input("x") != value)
      return false;
    const ir::ValueId weight = op.input("weight");
    return ops::is_stored(function_, uses_, weight) &&
           WeightLayout::of(function_[weight].type.shape, group_.channels);
  }

  bool is_source(const ir::Operation& op) const {
    const std::span<const std::string_view> parameters = ops::traits_of(op).channel_parameters;
    if (parameters.empty() || op.find(parameters[0]) == nullptr) return false;
    for (const std::string_view parameter : parameters) {
      if (op.find(parameter) == nullptr) continue;
      const ir::Value& given = function_[op.input(parameter)];
      const Shape& shape = given.type.shape;
      if (!given.constant || !given.type.is_float_tensor() || shape.rank() == 0 ||
          shape[0] != group_.channels) {
        return false;
      }
    }
    return works_along_axis(op);
  }

  /// Adds the op's data to the group, if scales pass through it.
  bool pass_through(const ir::Operation& op) {
    const ops::Traits& traits = ops::traits_of(op);
    if (traits.commutes_with_scales == nullptr || op.outputs.size() != 1 ||
        !traits.commutes_with_scales(ops::Call(scope_, op), group_.axis))
      return false;
    join(op.input(traits.operands[0]));
    join(op.outputs[0]);
    for (const std::string_view operand : traits.operands) join(op.input(operand));
    return true;
  }

  void join(ir::ValueId value) {
    if (members_.insert(value).second) group_.values.push_back(value);
  }

  const ir::Function& function_;
  const ir::UseDef& uses_;
  ops::Scope scope_;
  ChannelGroup group_;
  std::set<ir::ValueId> members_;
  std::set<ir::ValueId>& unscalable_;
};

}  // namespace

std::vector<ChannelGroup> find_channel_groups(const ir::Function& function,
                                              const ir::UseDef& uses) {
  std::vector<ChannelGroup> groups;
  const ops::Scope scope(function);
  std::set<ir::ValueId> taken;
  std::map<std::pair<int, int64_t>, std::set<ir::ValueId>> unscalable;
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    if (!ops::traits_of(op).is_dense_layer() || taken.contains(op.input("x"))) return;
    const ir::Type& type = function[op.input("x")].type;
    const int axis = ops::traits_of(op).channel_axis(ops::Call(scope, op)).value_or(-1);
    if (!type.is_float_tensor() || !type.ranked || axis < 0 || axis >= type.shape.rank()) return;
    if (type.shape[axis] < 1) return;
    ChannelGroup group =
        GroupFinder(function, uses, op.input("x"), axis, unscalable[{axis, type.shape[axis]}])
            .find();
    if (group.layers.empty()) return;
    taken.insert(group.values.begin(), group.values.end());
    groups.push_back(std::move(group));
  });
  return groups;
}

analysis::ChannelAxes channel_axes(const ir::Function& function) {
  analysis::ChannelAxes axes;
  for (const ChannelGroup& group : find_channel_groups(function, ir::UseDef(function))) {
    for (const ir::ValueId value : group.values) axes[value] = group.axis;
  }
  return axes;
}

const analysis::ChannelHistograms* channels_of(const analysis::FunctionStatistics& statistics,
                                               ir::ValueId value) {
  const auto found = statistics.find(value);
  if (found == statistics.end() || found->second.has_infinity) return nullptr;
  const std::optional<analysis::ChannelHistograms>& channels = found->second.channels;
  return channels ? &*channels : nullptr;
}

std::optional<WeightLayout> WeightLayout::of(const Shape& weight, int64_t channels) {
  if (weight.rank() < 2 || !weight.is_fixed() || weight.count() == 0) return std::nullopt;
  const int64_t groups = channels / weight[1];
  if (groups == 0 || channels % weight[1] != 0 || weight[0] % groups != 0) return std::nullopt;
  return WeightLayout{weight[0], weight[1], weight.slice(2).count(), groups};
}

void WeightLayout::read_row(const Tensor& weight, int64_t row, std::vector<float>& values) const {
  const int64_t length = columns * taps;
  values.resize(length);
  const std::byte* start = weight.bytes().data() + byte_size(weight.dtype(), row * length);
  ThreadPool this_thread(1);
  kernels::copy(TensorView::row_major(start, weight.dtype(), {length}),
                MutableTensorView::row_major(values.data(), DType::fp32, {length}), this_thread);
}

}  // namespace russet::optimize
