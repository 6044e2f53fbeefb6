#include "cpu/states.h"

#include "backend/journal.h"
#include "base/convert.h"

namespace russet::cpu {

std::optional<PlannedState> PlannedState::updated_by(const ops::Call& call,
                                                     std::string_view parameter, Lowering& plan) {
  const ir::ValueId old = call.input(parameter);
  const ir::Operation* read = plan.producer(old);
  const ir::Operation* write = plan.next(call.op());
  // The value stops being a view when the state is written.
  if (plan.find_view(old) == nullptr || read == nullptr || read->type != "read_state" ||
      write == nullptr || write->type != "write_state" ||
      write->input("input") != read->input("input") || write->input("data") != call.output()) {
    return std::nullopt;
  }
  const PlannedState state(plan, write->input("input"));
  plan.absorb(*write);
  plan.place_view(call.output(), state.whole_);
  return state;
}

void PlannedState::write(const Frame& frame, int64_t offset, const Shape& strides,
                         const TensorView& contents) const {
  auto* data = static_cast<std::byte*>(frame.buffers[whole_.buffer]);
  frame.journal->overwrite(
      MutableTensorView::row_major(data, whole_.dtype, whole_.example.shape),
      {data + byte_size(whole_.dtype, offset), whole_.dtype, contents.shape, strides}, contents);
}

}  // namespace russet::cpu
