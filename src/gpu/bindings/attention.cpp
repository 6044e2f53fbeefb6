// Attention. It reads a cache where it lies, and a run may bring another number of keys than the
// plan's example had.

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "gpu/bindings.h"

namespace russet::gpu {
namespace {

using ops::StridedView;

/// In the order of the shader's inputs.
constexpr std::array kOperands = {"query", "key", "value", "attn_mask"};
static_assert(kX == 0 && kW == 1 && kExtra == 2 && kMask == 3);
using Places = std::array<std::optional<StridedView>, kOperands.size()>;

int64_t loop_turns_of(int64_t keys, int64_t depth) {
  return ceil_div(keys, kThreads) * (depth + int64_t{kSumsPerThread + 1} * kThreads);
}

/// Counted from the end, the axis of an operand that has a position for each key.
int axis_of_keys(int input) { return input == kMask ? 1 : 2; }

int64_t count_keys(const StridedView& operand, int input) {
  return operand.shape[operand.shape.rank() - axis_of_keys(input)];
}

/// Splits an axis of the views, so that each of its positions becomes `repeats` of them.
void split_axis(std::span<View> views, std::span<const Shape> own_repeats, int axis,
                int64_t repeats) {
  for (size_t i = 0; i < views.size(); ++i) {
    View& view = views[i];
    const bool is_repeated = own_repeats[i][axis] > 1;
    view.shape[axis] /= repeats;
    view.shape.insert(axis + 1, repeats);
    view.strides.insert(axis + 1, is_repeated ? 0 : view.strides[axis]);
    if (!is_repeated) view.strides[axis] *= repeats;
  }
}

/// Sets where each operand lies on the grid of `queries`. Groups of heads may share their keys and
/// values. False if anything else repeats.
bool describe_operands(const Places& places, const Shape& queries, Parameters& p) {
  const int rank = queries.rank() + 1;
  const int count = places[kMask] ? kMask + 1 : kMask;
  p.rows = static_cast<int>(count_keys(places[kW].value(), kW));
  std::array<View, kOperands.size()> views;
  std::array<Shape, kOperands.size()> repeats;
  for (int input = 0; input < count; ++input) {
    const StridedView& place = places[input].value();
    View view{.shape = place.shape, .strides = place.strides, .offset = place.offset};
    repeats[input] = place.repeats;
    while (view.shape.rank() < rank) {
      view.shape.insert(0, 1);
      view.strides.insert(0, 0);
      repeats[input].insert(0, 1);
    }
    if (repeats[input].slice(rank - 2).count() > 1) return false;
    p.inners[input] = strides_of(with_axes(view, rank - 2, rank));
    // Keys and values are the same for all of a head's queries.
    if (input == kW || input == kExtra) view.strides[rank - 2] = 0;
    views[input] = with_axes(view, 0, rank - 1);
    views[input].shape = queries;
  }
  for (int axis = rank - 3; axis >= 0; --axis) {
    int64_t group = 1;
    for (const Shape& each : std::span(repeats).first(count)) {
      if (each[axis] == 1) continue;
      if ((group != 1 && each[axis] != group) || views[kX].shape.rank() == kMaxRank) return false;
      group = each[axis];
    }
    if (group > 1) split_axis(std::span(views).first(count), repeats, axis, group);
  }
  describe(p.outer, {{&views[kX], &p.outers[kX]},
                     {&views[kW], &p.outers[kW]},
                     {&views[kExtra], &p.outers[kExtra]},
                     {places[kMask] ? &views[kMask] : nullptr, &p.outers[kMask]}});
  return true;
}

/// Throws WrongGuess unless they differ from the example in nothing but one number of keys.
Places places_in_run(const std::vector<MovingView>& operands, backend::Arguments arguments) {
  Places places;
  for (size_t i = 0; i < operands.size(); ++i) places[i] = operands[i].latest(arguments);
  const int64_t keys = count_keys(places[kW].value(), kW);
  for (int input = 0; input < std::ssize(operands); ++input) {
    const Shape& given = places[input].value().shape;
    Shape expected = operands[input].example.shape;
    const bool is_one_for_all = input == kMask && (given.rank() == 0 || given.back() == 1);
    if (input != kX && given.rank() > 0)
      expected[expected.rank() - axis_of_keys(input)] = is_one_for_all ? 1 : keys;
    if (given != expected) throw backend::WrongGuess();
  }
  return places;
}

void bind_attention(const ops::Call& call, Lowering& plan) {
  Step step{.shader = Shader::attention};
  Parameters& p = step.parameters;
  const Shape result = call.output_shape();
  const Shape queries = result.slice(0, result.rank() - 1);
  p.columns = static_cast<int>(result.back());
  p.depth = static_cast<int>(call.shape("query").back());
  p.number = 1 / std::sqrt(static_cast<float>(p.depth));
  if (call.has("attn_mask"))
    step.constants.variant = is_float(call.dtype("attn_mask")) ? kAddedMask : kBooleanMask;

  std::vector<MovingView> operands;
  bool moves = false;
  const auto take_operands = [&](bool as_copies) {
    Places places;
    operands.clear();
    for (size_t i = 0; i < kOperands.size() && call.has(kOperands[i]); ++i) {
      const ir::ValueId id = call.input(kOperands[i]);
      moves = moves || plan.is_moving(id);
      places[i] = operands.emplace_back(as_copies ? MovingView::of(plan.read(id)) : plan.follow(id))
                      .example;
    }
    return describe_operands(places, queries, p);
  };
  if (!take_operands(false)) take_operands(true);
  for (int i = 0; i < std::ssize(operands); ++i) bind(step, i, operands[i].at(operands[i].example));
  if (moves) {
    step.follow = [operands, queries, most_turns = plan.context().device.adapter().most_loop_turns](
                      Parameters& latest, backend::Arguments arguments) {
      if (!describe_operands(places_in_run(operands, arguments), queries, latest) ||
          loop_turns_of(latest.rows, latest.depth) > most_turns) {
        throw backend::WrongGuess();
      }
    };
  }
  for_workgroups(step, queries.count());
  step.flops = 2 * queries.count() * p.rows * (p.depth + p.columns);
  plan.finish(step, call.output());
}

constexpr Binding kAttentionBindings[] = {
    {"scaled_dot_product_attention", bind_attention,
     [](const ops::Call& call) {
       return call.output_shape().back() <= int64_t{kSumsPerThread} * kThreads;
     },
     [](const ops::Call& call) {
       const Shape keys = call.shape("key");
       return loop_turns_of(keys[keys.rank() - 2], keys.back());
     }},
};

}  // namespace

std::span<const Binding> attention_bindings() { return kAttentionBindings; }

}  // namespace russet::gpu
