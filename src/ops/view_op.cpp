#include "ops/view_op.h"

#include <algorithm>

#include "ops/axes.h"
#include "ops/reshape.h"

namespace russet::ops {

std::optional<ViewOp> view_op_of(const Call& call) {
  using Lists = ViewOp::Lists;
  if (!call.has("x")) return std::nullopt;
  const std::string& type = call.op().type;
  const int rank = call.shape("x").rank();
  if (type == "slice_by_size") {
    return ViewOp{{"begin", "size"}, [](const StridedView& x, const Lists& lists) {
                    return x.sliced(sized_slice(x.shape, lists[0], lists[1]));
                  }};
  }
  if (type == "slice_by_index") {
    return ViewOp{
        {"begin", "end"}, [slicer = Slicer(call)](const StridedView& x, const Lists& lists) {
          const Slice slice = slicer.slice(x.shape, lists[0], lists[1]);
          const std::optional<StridedView> view = x.sliced(slice);
          return view && view->shape.count() > 0 ? view->reshaped(slicer.sliced_shape(slice))
                                                 : view;
        }};
  }
  if (type == "reshape") {
    return ViewOp{{"shape"}, [](const StridedView& x, const Lists& lists) {
                    return x.reshaped(reshaped_shape(x.shape, lists[0]));
                  }};
  }
  if (type == "tile") {
    return ViewOp{{"reps"},
                  [](const StridedView& x, const Lists& lists) { return x.tiled(lists[0]); }};
  }
  if (type == "expand_dims") {
    return ViewOp{{}, [axes = Shape(call.integers("axes"))](const StridedView& x, const Lists&) {
                    return x.reshaped(expanded_shape(x.shape, axes));
                  }};
  }
  if (type == "squeeze") {
    const Shape axes = call.has("axes") ? Shape(call.integers("axes")) : axes_from(0, rank);
    return ViewOp{{}, [axes](const StridedView& x, const Lists&) {
                    return x.reshaped(squeezed_shape(x.shape, axes));
                  }};
  }
  if (type == "transpose") {
    Shape order;
    for (const int64_t axis : call.integers("perm")) order.push_back(normalize_axis(axis, rank));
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

bool has_guessed_bounds(const Call& call) {
  return call.op().type.starts_with("slice_by_") &&
         std::ranges::any_of(call.op().inputs, [&](const ir::Argument& argument) {
           return argument.parameter != "x" && !call.scope().is_known(argument.values[0]);
         });
}

}  // namespace russet::ops
