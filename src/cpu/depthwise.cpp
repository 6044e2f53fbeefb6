#include "cpu/depthwise.h"

#include "base/convert.h"
#include "cpu/activations.h"
#include "cpu/epilogues.h"
#include "cpu/integer_products.h"

namespace russet::cpu {
namespace {

Layout filters_last(const Convolution& conv) {
  Shape order = Layout().order(conv.weight.rank()).slice(1);
  order.push_back(0);
  return Layout(order);
}

/// The buffers behind a kernel's DepthwiseBands, but for its input.
class PlannedBands {
 public:
  PlannedBands(Lowering& plan, const ops::Call& call, const Convolution& conv, In<float> weights)
      : sliding_(conv.sliding),
        weights_(weights),
        scratch_(plan.scratch<float>(kernels::bands_scratch(conv.sliding, plan.threads()))),
        epilogue_(plan, call, conv.layout, conv.weight[0]) {}
  PlannedBands(Lowering& plan, const ops::Call& call, const Convolution& conv)
      : PlannedBands(plan, call, conv, plan.read<float>(call.input("weight"), filters_last(conv))) {
  }

  void run(const Frame& frame, const kernels::Source& x, const kernels::Product* expansion,
           const float* scales = nullptr) const {
    kernels::DepthwiseBands work = {sliding_, x, expansion, frame[weights_], epilogue_.in(frame)};
    work.epilogue.scales = scales;
    kernels::convolve_bands(work, frame[scratch_], frame.pool);
  }

 private:
  kernels::Sliding sliding_;
  In<float> weights_;
  Out<float> scratch_;
  PlannedEpilogue epilogue_;
};

/// The sums are exact, since floats hold every integer that so few taps can give.
void emit_integer_bands(const ops::Call& call, const Convolution& conv, const IntegerLayer& layer,
                        Lowering& plan) {
  const auto weights = plan.prepare<float>({call.input("weight")}, "codes by tap", [&] {
    const Layout layout = filters_last(conv);
    Tensor codes(DType::fp32, layout.stored_shape(conv.weight));
    convert(layer.weight.codes.view(),
            {codes.mutable_bytes().data(), DType::fp32, conv.weight, layout.strides(conv.weight)});
    return codes;
  });
  const PlannedSource x(plan, layer.codes.value, conv.layout, layer.codes.encoding);
  const In<float> scales = plan.hold<float>(layer.sum_scales());
  const PlannedBands bands(plan, call, conv, weights);
  plan.emit([=](const Frame& frame) { bands.run(frame, x.in(frame), nullptr, frame[scales]); },
            conv.flops);
}

/// The `conv` that alone reads `value`, as its `x`, if its other inputs can be read already.
const ir::Operation* conv_after(const Lowering& plan, ir::ValueId value) {
  const ir::Operation* op = plan.sole_consumer(value);
  if (op == nullptr || op->type != "conv" || op->input("x") != value) return nullptr;
  bool is_ready = true;
  ir::for_each_use(*op,
                   [&](ir::ValueId input) { is_ready &= input == value || plan.is_ready(input); });
  return is_ready ? op : nullptr;
}

}  // namespace

void emit_depthwise(const ops::Call& call, const Convolution& conv, Lowering& plan) {
  const bool in_bands = kernels::suits_bands(conv.sliding);
  if (const auto layer = in_bands ? integer_layer(call, plan) : std::nullopt) {
    return emit_integer_bands(call, conv, *layer, plan);
  }
  const In<float> x = plan.read<float>(call.input("x"), conv.layout);
  if (in_bands) {
    const PlannedBands bands(plan, call, conv);
    return plan.emit([=](const Frame& frame) { bands.run(frame, {frame[x]}, nullptr); },
                     conv.flops);
  }
  const In<float> weights = plan.read<float>(call.input("weight"), filters_last(conv));
  const PlannedEpilogue epilogue(plan, call, conv.layout, conv.weight[0]);
  plan.emit(
      [=](const Frame& frame) {
        kernels::convolve_depthwise(conv.sliding, frame[x], frame[weights], epilogue.in(frame),
                                    frame.pool);
      },
      conv.flops);
}

bool emit_expansion_and_depthwise(const ops::Call& call, const Convolution& conv, Lowering& plan) {
  if (conv.groups > 1 || conv.depth == 0 || kernels::suits_winograd(conv.sliding, conv.weight[0]))
    return false;
  const std::optional<ActivationOps> between = activation_after(plan, call.output());
  const ir::Operation* next = conv_after(plan, between ? between->result() : call.output());
  if (next == nullptr) return false;
  const ops::Call next_call(plan.scope(), *next);
  const Convolution depthwise(next_call);
  if (!depthwise.is_depthwise() || !kernels::suits_bands(depthwise.sliding)) return false;

  kernels::Epilogue epilogue;
  if (between) {
    between->absorb(plan);
    if (between->is_clamp()) {
      epilogue.output.low = between->activation.alpha;
      epilogue.output.high = between->activation.beta;
    } else {
      epilogue.activation = between->activation;
    }
  }
  plan.absorb(*next);
  const PlannedWindows x(plan, call.input("x"), conv);
  const In<float> bias = plan.read_optional<float>(call, "bias");
  const auto weights =
      PlannedWeights::of_filters(plan, call.input("weight"), image_pixels(conv.sliding));
  const PlannedBands bands(plan, next_call, depthwise);
  plan.emit(
      [=](const Frame& frame) {
        kernels::Product expansion = {.depth = conv.depth,
                                      .inputs = x.in(frame),
                                      .weights = weights.in(frame),
                                      .epilogue = epilogue};
        expansion.epilogue.bias = frame[bias];
        bands.run(frame, {}, &expansion);
      },
      conv.flops + depthwise.flops);
  return true;
}

}  // namespace russet::cpu
