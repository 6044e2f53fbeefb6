#include "cpu/streams.h"

#include "cpu/activations.h"

namespace russet::cpu {

std::optional<kernels::Encoding> encoding_if(std::string_view type, const ir::Operation* op,
                                             const Lowering& plan) {
  if (op == nullptr || op->type != type) return std::nullopt;
  return encoding_of(ops::Call(plan.scope(), *op));
}

Encoded origin_of(const Lowering& plan, ir::ValueId value) {
  const bool may_skip = plan.is_fusable(value) && !plan.scope().is_known(value);
  const ir::Operation* producer = may_skip ? plan.producer(value) : nullptr;
  const auto encoding = encoding_if("dequantize", producer, plan);
  return encoding ? Encoded{producer->input("input"), *encoding} : Encoded{value, {}};
}

PlannedSource::PlannedSource(Lowering& plan, ir::ValueId value, const Layout& layout) {
  const Encoded origin = origin_of(plan, value);
  *this = PlannedSource(plan, origin.value, layout, origin.encoding);
}

PlannedSource::PlannedSource(Lowering& plan, ir::ValueId value, const Layout& layout,
                             const kernels::Encoding& encoding)
    : encoding_(encoding) {
  switch (encoding.dtype) {
    case DType::int8: buffer_.id = plan.read<int8_t>(value, layout).id; break;
    case DType::uint8: buffer_.id = plan.read<uint8_t>(value, layout).id; break;
    default: buffer_.id = plan.read<float>(value, layout).id;
  }
}

PlannedSink::PlannedSink(Lowering& plan, ir::ValueId value, const Layout& layout) {
  const auto activation = activation_after(plan, value);
  const bool clamps = activation && activation->is_clamp();
  if (clamps) value = absorb_consumer(plan, value);
  const auto encoding = encoding_if("quantize", plan.sole_consumer(value), plan);
  if (encoding) value = absorb_consumer(plan, value);
  *this = PlannedSink(plan, value, layout, encoding.value_or(kernels::Encoding()));
  if (clamps) {
    sink_.low = activation->activation.alpha;
    sink_.high = activation->activation.beta;
  }
}

PlannedSink::PlannedSink(Lowering& plan, ir::ValueId value, const Layout& layout,
                         const kernels::Encoding& encoding)
    : sink_{.encoding = encoding, .rounds = plan.rounds(value)} {
  switch (encoding.dtype) {
    case DType::int8:
      buffer_.id = plan.write<int8_t>(value, layout, Narrowing::by_kernel).id;
      break;
    case DType::uint8:
      buffer_.id = plan.write<uint8_t>(value, layout, Narrowing::by_kernel).id;
      break;
    default: buffer_.id = plan.write<float>(value, layout, Narrowing::by_kernel).id;
  }
}

}  // namespace russet::cpu
