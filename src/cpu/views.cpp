#include "cpu/views.h"

#include <algorithm>
#include <array>
#include <functional>
#include <new>

#include "ops/axes.h"
#include "ops/reshape.h"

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

/// The lists of integers that a ViewOp may read in each run.
using Lists = std::array<Shape, 2>;

/// An op as a function of a view. It throws for what its shape rule would refuse.
struct ViewOp {
  std::vector<PlannedIntegers> lists;
  std::function<std::optional<StridedView>(const StridedView&, const Lists&)> apply;
};

std::optional<ViewOp> slicing_of(const ops::Call& call) {
  if (call.op().type == "slice_by_size") {
    return ViewOp{{{call, "begin"}, {call, "size"}}, [](const StridedView& x, const Lists& lists) {
                    return x.sliced(ops::sized_slice(x.shape, lists[0], lists[1]));
                  }};
  }
  if (call.op().type != "slice_by_index") return std::nullopt;
  return ViewOp{
      {{call, "begin"}, {call, "end"}},
      [slicer = ops::Slicer(call)](const StridedView& x, const Lists& lists) {
        const ops::Slice slice = slicer.slice(x.shape, lists[0], lists[1]);
        const std::optional<StridedView> view = x.sliced(slice);
        return view && view->shape.count() > 0 ? view->reshaped(slicer.sliced_shape(slice)) : view;
      }};
}

std::optional<ViewOp> rearranging_of(const ops::Call& call) {
  const std::string& type = call.op().type;
  const int rank = call.shape("x").rank();
  if (type == "reshape") {
    return ViewOp{{{call, "shape"}}, [](const StridedView& x, const Lists& lists) {
                    return x.reshaped(ops::reshaped_shape(x.shape, lists[0]));
                  }};
  }
  if (type == "tile") {
    return ViewOp{{{call, "reps"}},
                  [](const StridedView& x, const Lists& lists) { return x.tiled(lists[0]); }};
  }
  if (type == "expand_dims") {
    return ViewOp{{}, [axes = Shape(call.integers("axes"))](const StridedView& x, const Lists&) {
                    return x.reshaped(ops::expanded_shape(x.shape, axes));
                  }};
  }
  if (type == "squeeze") {
    const Shape axes = call.has("axes") ? Shape(call.integers("axes")) : ops::axes_from(0, rank);
    return ViewOp{{}, [axes](const StridedView& x, const Lists&) {
                    return x.reshaped(ops::squeezed_shape(x.shape, axes));
                  }};
  }
  if (type == "transpose") {
    Shape order;
    for (const int64_t axis : call.integers("perm"))
      order.push_back(ops::normalize_axis(axis, rank));
    return ViewOp{{}, [order](const StridedView& x, const Lists&) { return x.transposed(order); }};
  }
  const DType from = call.dtype("x");
  const DType to = call.scope().type(call.output()).dtype;
  if (type == "identity" ||
      (type == "cast" && (from == to || (from == DType::fp16 && to == DType::fp32)))) {
    return ViewOp{{}, [](const StridedView& x, const Lists&) { return x; }};
  }
  return std::nullopt;
}

bool has_guessed_bounds(const ops::Call& call) {
  return call.op().type.starts_with("slice_by_") &&
         std::any_of(
             call.op().inputs.begin(), call.op().inputs.end(), [&](const ir::Argument& argument) {
               return argument.parameter != "x" && !call.scope().is_known(argument.values[0]);
             });
}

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
In<StridedView> emit_view(ViewOp op, const PlannedView& x, int rank, Lowering& plan) {
  for (PlannedIntegers& list : op.lists) list.follow(plan);
  const Out<StridedView> latest = plan.scratch<StridedView>(1);
  plan.emit([=](const Frame& frame) {
    Lists lists;
    for (size_t i = 0; i < op.lists.size(); ++i) lists[i] = op.lists[i].in(frame);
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
  if (known == nullptr && !has_guessed_bounds(call)) return false;
  if (call.op().type == "shape") {
    bind_shape_of_view(call, plan);
    return true;
  }
  std::optional<ViewOp> op = slicing_of(call);
  if (!op) op = rearranging_of(call);
  if (!op) return false;

  const PlannedView x = plan.read_view(input);
  Lists lists;
  for (size_t i = 0; i < op->lists.size(); ++i) lists[i] = op->lists[i].example();
  const std::optional<StridedView> example = op->apply(x.example, lists);
  if (!example) return false;

  PlannedView view{x.buffer, x.dtype, *example};
  const auto is_guessed = [&](const PlannedIntegers& list) { return list.is_guessed(plan); };
  if (x.varies() || std::any_of(op->lists.begin(), op->lists.end(), is_guessed)) {
    view.latest = emit_view(std::move(*op), x, example->shape.rank(), plan);
  }
  plan.place_view(call.output(), view);
  return true;
}

}  // namespace russet::cpu
