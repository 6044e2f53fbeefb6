#include "cpu/bindings.h"
#include "cpu/states.h"

namespace russet::cpu {
namespace {

void read_state(const ops::Call& call, Lowering& plan) {
  plan.place_view(call.output(), plan.read_view(call.input("input")));
}

void write_state(const ops::Call& call, Lowering& plan) {
  const Shape shape = call.shape("data");
  const Layout layout = plan.layout_of(call.input("data"));
  const In<Word> data = plan.read<Word>(call.input("data"), layout);
  const PlannedState state(plan, call.input("input"));
  plan.emit([=, dtype = compute_dtype(call.dtype("data"))](const Frame& frame) {
    state.write(frame, 0, shape.strides(), {frame[data], dtype, shape, layout.strides(shape)});
  });
}

}  // namespace

void bind_state_ops(Bindings& bindings) {
  bindings.add("read_state", read_state);
  bindings.add("write_state", write_state);
}

}  // namespace russet::cpu
