#include "cpu/views.h"

#include <algorithm>
#include <new>

#include "ops/view_op.h"

namespace russet::cpu {
namespace {

/// A list of integers that an op takes, which may be a guess.
class PlannedIntegers {
 public:
  PlannedIntegers(const ops::Call& call, std::string_view parameter)
      : value_(call.input(parameter)), example_(call.integers(parameter)) {}

  const Shape& example() const { return example_; }
  bool is_guessed(const Lowering& plan) const { return !plan.scope().is_known(value_); }

  /// Makes in() give each run's list.
  void follow(Lowering& plan) {
    if (!is_guessed(plan)) return;
    plan.follow(value_);
    latest_ = plan.read<int32_t>(value_);
  }

  Shape in(const Frame& frame) const {
    Shape list = example_;
    for (int i = 0; i < list.rank() && latest_.id != 0; ++i) list[i] = frame[latest_][i];
    return list;
  }

 private:
  ir::ValueId value_;
  Shape example_;
  In<int32_t> latest_;
};

void bind_shape_of_view(const ops::Call& call, Lowering& plan) {
  plan.follow(call.input("x"));
  const PlannedView x = plan.read_view(call.input("x"));
  const auto y = plan.write<int32_t>(call.output());
  plan.emit([=](const Frame& frame) {
    const Shape& sizes = x.in(frame).shape;
    std::copy(sizes.begin(), sizes.end(), frame[y]);
  });
}

/// Emits the kernel that finds each run's view, and returns where that is kept.
In<StridedView> emit_view(const ops::ViewOp& op, std::vector<PlannedIntegers> planned,
                          const PlannedView& x, int rank, Lowering& plan) {
  for (PlannedIntegers& list : planned) list.follow(plan);
  const Out<StridedView> latest = plan.scratch<StridedView>(1);
  plan.emit([=](const Frame& frame) {
    ops::ViewOp::Lists lists;
    for (size_t i = 0; i < planned.size(); ++i) lists[i] = planned[i].in(frame);
    const std::optional<StridedView> view = op.apply(x.in(frame), lists);
    if (!view || view->shape.rank() != rank || view->shape.count() == 0)
      throw backend::WrongGuess();
    new (frame[latest]) StridedView(*view);
  });
  return {latest.id};
}

}  // namespace

bool bind_as_view(const ops::Call& call, Lowering& plan) {
  if (!call.has("x")) return false;
  const ir::ValueId input = call.input("x");
  const PlannedView* known = plan.find_view(input);
  if (known == nullptr && !ops::has_guessed_bounds(call)) return false;
  if (call.op().type == "shape") {
    bind_shape_of_view(call, plan);
    return true;
  }
  const std::optional<ops::ViewOp> op = ops::view_op_of(call);
  if (!op) return false;
  std::vector<PlannedIntegers> planned;
  for (const std::string_view parameter : op->parameters) planned.emplace_back(call, parameter);

  const PlannedView x = plan.read_view(input);
  ops::ViewOp::Lists lists;
  for (size_t i = 0; i < planned.size(); ++i) lists[i] = planned[i].example();
  const std::optional<StridedView> example = op->apply(x.example, lists);
  if (!example) return false;

  PlannedView view{x.buffer, x.dtype, *example};
  const auto is_guessed = [&](const PlannedIntegers& list) { return list.is_guessed(plan); };
  if (x.varies() || std::any_of(planned.begin(), planned.end(), is_guessed)) {
    view.latest = emit_view(*op, planned, x, example->shape.rank(), plan);
  }
  plan.place_view(call.output(), view);
  return true;
}

}  // namespace russet::cpu
