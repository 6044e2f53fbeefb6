#include "optimize/activations/bias_correction.h"

#include <algorithm>
#include <cmath>

#include "base/convert.h"
#include "cpu/coding/coded_weights.h"
#include "ir/editing.h"
#include "ir/stages.h"
#include "ops/storage.h"
#include "ops/traits.h"
#include "optimize/ranges/channel_groups.h"

namespace russet::optimize {
namespace {

using analysis::ChannelHistograms;

/// The mean quantization error of the values in a bin, which are taken to be spread evenly.
double mean_error(const ChannelHistograms::Bin& bin, const kernels::Encoding& encoding) {
  const IntegerRange codes = range_of(encoding.dtype);
  // Only near zero is a bin narrow enough to say which way its values round.
  const bool rounds = std::abs(bin.centre()) < encoding.scale;
  const auto error_at = [&](double x) {
    const double steps = x / encoding.scale;
    return std::clamp(rounds ? std::round(steps) : steps,
                      static_cast<double>(codes.min - encoding.zero_point),
                      static_cast<double>(codes.max - encoding.zero_point)) *
               encoding.scale -
           x;
  };
  // Half the error's square, negated, is its antiderivative.
  const double first = error_at(bin.low);
  const double last = error_at(bin.high);
  return bin.low == bin.high ? first : (first * first - last * last) / (2.0 * (bin.high - bin.low));
}

/// The mean value and the mean quantization error of one channel of a layer's input.
struct Means {
  double value = 0;
  double error = 0;
};

std::vector<Means> means_of(const ChannelHistograms& input, const kernels::Encoding& encoding) {
  std::vector<Means> means(input.channels());
  input.for_each_bin([&](const ChannelHistograms::Bin& bin) {
    means[bin.channel].value += bin.share * bin.centre();
    means[bin.channel].error += bin.share * mean_error(bin, encoding);
  });
  return means;
}

/// Nothing if the weight is not held as integers and scales.
std::optional<kernels::CodedWeight> linear_codes(const ops::Scope& scope, const ir::Operation* op) {
  if (op == nullptr || !op->is_constexpr() || ops::traits_of(*op).integer_codes.empty()) {
    return std::nullopt;
  }
  bool is_direct = true;
  ir::for_each_use(*op, [&](ir::ValueId value) { is_direct &= scope.is_constant(value); });
  return is_direct ? std::optional(cpu::coded_weight(ops::Call(scope, *op))) : std::nullopt;
}

/// Takes from each element of `bias` the mean error of its row's result.
void subtract_errors(const Tensor& weight, const std::optional<kernels::CodedWeight>& coded,
                     const WeightLayout& layout, std::span<const Means> means,
                     std::span<float> bias) {
  std::vector<float> exact;
  std::vector<float> rounded;
  for (int64_t row = 0; row < layout.rows; ++row) {
    layout.read_row(weight, row, exact);
    rounded = exact;
    if (coded) kernels::decode(*coded, row * std::ssize(exact), std::ssize(exact), rounded.data());
    double error = 0;
    size_t i = 0;
    for (const Means& mean : means.subspan(layout.first_channel(row), layout.columns)) {
      for (int64_t tap = 0; tap < layout.taps; ++tap, ++i) {
        error += (rounded[i] - exact[i]) * mean.value + rounded[i] * mean.error;
      }
    }
    if (std::isfinite(error)) bias[row] -= static_cast<float>(error);
  }
}

/// The layer's bias as floats, or zeros if it has none. Nothing unless it is a plain constant.
std::optional<Tensor> copy_of_bias(const ir::Function& function, const ir::Operation& layer,
                                   int64_t rows) {
  if (layer.find("bias") == nullptr) return Tensor(DType::fp32, {rows});
  const std::optional<ir::Constant>& bias = function[layer.input("bias")].constant;
  if (!bias || bias->shape() != Shape{rows}) return std::nullopt;
  return Tensor::copy_of(bias->tensor().as(DType::fp32).view());
}

/// Integer inputs are most likely token ids, of which many may be padding.
bool takes_token_ids(const ir::Function& function) {
  return std::any_of(function.body.inputs.begin(), function.body.inputs.end(),
                     [&](ir::ValueId input) { return !is_float(function[input].type.dtype); });
}

/// Whether a layer's channels come after a batch and an axis of tokens.
bool reads_tokens(const ops::Call& layer) {
  return ops::traits_of(layer.op()).channel_axis(layer) > 1;
}

/// False if the layer's weight or bias is not a plain constant, or its input was not seen.
bool correct_layer(const ir::Function& original, ir::Function& quantized, const ir::UseDef& uses,
                   ir::Operation& op, const analysis::FunctionStatistics& statistics) {
  const ops::Scope scope(quantized);
  const ChannelHistograms* input =
      channels_of(statistics, ops::before_quantization(uses, op.input("x")));
  if (input == nullptr || op.input("weight") >= original.values.size()) return false;
  const std::optional<ir::Constant>& weight = original[op.input("weight")].constant;
  if (!weight) return false;
  const auto encoding = cpu::encoding_of(ops::Call(scope, *uses.producer(op.input("x"))));
  const auto layout = WeightLayout::of(weight->shape(), input->channels());
  if (!encoding || !layout) return false;
  std::optional<Tensor> bias = copy_of_bias(quantized, op, layout->rows);
  if (!bias) return false;

  subtract_errors(weight->tensor(), linear_codes(scope, uses.producer(op.input("weight"))), *layout,
                  means_of(*input, *encoding), bias->mutable_values<float>());
  const DType dtype = quantized[op.input(op.find("bias") ? "bias" : "weight")].type.dtype;
  ir::set_constant(quantized, uses, op, "bias", ir::Constant(bias->as(dtype)));
  return true;
}

}  // namespace

void correct_biases(const ir::Model& original, ir::Model& quantized,
                    const analysis::Statistics& statistics, const Methods& methods,
                    Outcomes& outcomes) {
  std::map<std::string, const ir::Function*> originals;
  ir::for_each_function(original, [&](const std::string& label, const ir::Function& function) {
    originals[label] = &function;
  });
  ir::edit_each_function(quantized, [&](const std::string& label, ir::Function& function) {
    const ir::Function& before = *originals.at(label);
    const bool skips_tokens = !methods.correct_token_layers && takes_token_ids(before);
    const ir::UseDef uses(function);
    const ops::Scope scope(function);
    const Recorder recorder(label, function, outcomes);
    ir::edit_each_op(function.body, [&](ir::Operation& op) {
      if (!ops::traits_of(op).is_dense_layer() || !ops::is_dequantized(uses, op.input("x"))) return;
      if (skips_tokens && reads_tokens(ops::Call(scope, op))) return;
      const bool is_done = correct_layer(before, function, uses, op, statistics.at(label));
      recorder.add(op, Step::correct_bias,
                   is_done ? Outcome::Status::done : Outcome::Status::skipped, {});
    });
  });
}

}  // namespace russet::optimize
