#include "base/arithmetic.h"
#include "base/fail.h"
#include "ops/families.h"
#include "ops/recurrence.h"

namespace russet::ops {
namespace {

using enum ir::Opset;

void require_shape_if_bound(const Call& call, const std::string& parameter, const Shape& shape) {
  if (!call.has(parameter)) return;
  require(call.shape(parameter) == shape, "'{}' must be {}, not {}", parameter, shape,
          call.shape(parameter));
}

/// For a packed sequence the converter makes a state with too many rows. The rest are not read.
void require_state(const Call& call, std::string_view parameter, const Shape& wanted) {
  const Shape shape = call.shape(parameter);
  require(shape.rank() == 2 && shape[0] >= wanted[0] && shape[1] == wanted[1],
          "'{}' must be {}, not {}", parameter, wanted, shape);
}

Types recurrent(const Call& call) {
  const Recurrence sizes = recurrence_of(call);
  const int64_t rows = checked_mul(sizes.gates, sizes.hidden);
  for (const std::string side : {"", "_back"}) {
    require_shape_if_bound(call, "weight_ih" + side, {rows, sizes.inputs});
    require_shape_if_bound(call, "weight_hh" + side, {rows, sizes.hidden});
    require_shape_if_bound(call, "bias" + side, {rows});
    require_shape_if_bound(call, "peephole" + side, {rows - sizes.hidden});
  }
  require_shape_if_bound(call, "input_bias", {rows});
  require(sizes.directions() == 1 || (call.has("weight_ih_back") && call.has("weight_hh_back")),
          "a bidirectional lstm needs 'weight_ih_back' and 'weight_hh_back'");
  for (const char* parameter : {"activation", "recurrent_activation", "cell_activation"}) {
    if (call.has(parameter)) gate_activation(call, parameter);
  }
  if (call.has("clip")) require(call.real("clip") >= 0, "'clip' cannot be {}", call.real("clip"));

  const TensorType state{call.dtype("x"), {sizes.batch, sizes.directions() * sizes.hidden}};
  require_state(call, "initial_h", state.shape);
  if (call.has("initial_c")) require_state(call, "initial_c", state.shape);
  Types types(call.has("initial_c") ? 3 : 2, state);
  types[0].shape.insert(0, call.flag("output_sequence") ? sizes.steps : 1);
  return types;
}

}  // namespace

// Signatures must be literals, so the parts that several share are macros. T is the float types.
// clang-format off
#define RUSSET_RNN(T)                                                                       \
  "x: " T ", initial_h: " T ", weight_ih: " T " const, weight_hh: " T " const, "            \
  "bias?: " T " const, direction: string const = forward, "                                 \
  "output_sequence: bool const = false, activation: string const = tanh"
#define RUSSET_GRU(T) RUSSET_RNN(T) ", recurrent_activation: string const = sigmoid"
#define RUSSET_LSTM(T)                                                                      \
  RUSSET_GRU(T) ", cell_activation: string const = tanh, initial_c: " T ", "                \
  "peephole?: " T " const, clip?: " T " const, weight_ih_back?: " T " const, "              \
  "weight_hh_back?: " T " const, bias_back?: " T " const, peephole_back?: " T " const"
// clang-format on

void define_recurrent_ops(Registry& registry) {
  registry.add("rnn", ios15, RUSSET_RNN("fp32"), recurrent);
  registry.add("rnn", ios17, RUSSET_RNN("fp16|fp32"), recurrent);
  registry.add("gru", ios15, RUSSET_GRU("fp32"), recurrent);
  registry.add("gru", ios17, RUSSET_GRU("fp16|fp32"), recurrent);
  registry.add(
      "gru", ios18,
      RUSSET_GRU("fp16|fp32") ", reset_after: bool const = false, input_bias?: fp16|fp32 const",
      recurrent);
  registry.add("lstm", ios15, RUSSET_LSTM("fp32"), recurrent);
  registry.add("lstm", ios17, RUSSET_LSTM("fp16|fp32"), recurrent);

  for (const char* op : {"rnn", "gru", "lstm"}) {
    registry.traits(op).weights = [](const Call&) {
      return std::vector<WeightParameter>{
          {"weight_ih"}, {"weight_hh"}, {"weight_ih_back"}, {"weight_hh_back"}};
    };
  }
}

}  // namespace russet::ops
