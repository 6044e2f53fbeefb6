#include "optimize/activations/loud_channels.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "ir/editing.h"
#include "ops/builder.h"

namespace russet::optimize {
namespace {

/// A bypass has at most one channel in so many.
constexpr size_t kChannelsForOneLoud = 100;
/// A loud channel has this share of the noise of all the quieter ones.
constexpr double kLoudShare = 0.05;
/// By what factor a bypass must cut the layer's noise.
constexpr double kGainToBypass = 3;

/// The channels share one step, so the noise of each goes with the square of its factor.
std::vector<size_t> loud_among(std::span<const float> factors) {
  const auto noise = [&](size_t channel) { return double{factors[channel]} * factors[channel]; };
  std::vector<size_t> channels(factors.size());
  std::iota(channels.begin(), channels.end(), 0);
  std::ranges::stable_sort(channels, std::greater(), noise);
  const double all =
      std::transform_reduce(channels.begin(), channels.end(), 0.0, std::plus(), noise);
  double left = all;
  size_t count = 0;
  for (; count < factors.size() / kChannelsForOneLoud; ++count) {
    const double next = noise(channels[count]);
    if (next < kLoudShare * (left - next)) break;
    left -= next;
  }
  channels.resize(all >= kGainToBypass * left ? count : 0);
  return channels;
}

Tensor rows_of(const Tensor& tensor, std::span<const size_t> rows) {
  Shape shape = tensor.shape();
  const size_t size = tensor.bytes().size() / shape[0];
  shape[0] = std::ssize(rows);
  Tensor taken(tensor.dtype(), shape);
  auto to = taken.mutable_bytes().begin();
  for (const size_t row : rows)
    to = std::ranges::copy(tensor.bytes().subspan(row * size, size), to).out;
  return taken;
}

/// Turns `mul` into the sum of the quiet channels and the loud ones. False if none is loud.
bool add_bypass(ops::Builder& builder, const ir::Operation& layer, ir::Operation& mul) {
  const ir::Function& function = builder.function();
  const Tensor stored = function[mul.input("y")].constant.value().tensor();
  Tensor factors = Tensor::copy_of(stored.as(DType::fp32).view());
  const std::vector<size_t> loud = loud_among(factors.values<float>());
  if (loud.empty()) return false;

  const ir::Value whole = function[layer.outputs[0]];
  ops::Builder::Inputs inputs = {{"x", {layer.input("x")}}};
  for (const char* parameter : {"weight", "bias"}) {
    if (layer.find(parameter) == nullptr) continue;
    const Tensor rows = rows_of(function[layer.input(parameter)].constant.value().tensor(), loud);
    inputs.push_back({parameter, {builder.constant(rows, whole.name + "_loud_" + parameter)}});
  }
  ir::Type narrow = whole.type;
  narrow.shape[narrow.shape.rank() - 1] = std::ssize(loud);
  const ir::ValueId exact = builder.typed_op("linear", inputs, narrow, whole.name + "_loud");

  Tensor places(DType::fp32, {factors.count(), std::ssize(loud)});
  for (size_t i = 0; i < loud.size(); ++i) {
    places.mutable_values<float>()[loud[i] * loud.size() + i] =
        std::exchange(factors.mutable_values<float>()[loud[i]], 0);
  }
  const auto times = [&](std::string_view type, ir::ValueId x, const char* parameter,
                         const Tensor& numbers, const std::string& name) {
    const ir::ValueId y = builder.constant(numbers.as(stored.dtype()), name + "_factors");
    return builder.typed_op(type, {{"x", {x}}, {parameter, {y}}}, whole.type, name);
  };
  mul.set_input("y", times("linear", exact, "weight", places, whole.name + "_placed"));
  mul.set_input("x", times("mul", mul.input("x"), "y", factors, whole.name + "_quiet"));
  mul.type = "add";
  return true;
}

}  // namespace

void bypass_loud_channels(ir::Function& function,
                          const std::map<ir::ValueId, ir::ValueId>& restored) {
  const ir::UseDef uses(function);
  std::map<const ir::Operation*, const ir::Operation*> layer_before;
  for (const auto& [result, product] : restored) {
    const ir::Operation* layer = uses.producer(result);
    const ir::Operation* mul = uses.producer(product);
    if (layer->type == "linear" && mul->input("x") != result) layer_before[mul] = layer;
  }
  ops::Builder builder(function);
  ir::Insertions bypasses;
  bool is_changed = false;
  ir::edit_each_op(function.body, [&](ir::Operation& op) {
    if (!layer_before.contains(&op)) return;
    builder.append_to(bypasses[op.input("x")]);
    is_changed |= add_bypass(builder, *layer_before.at(&op), op);
  });
  if (!is_changed) return;
  ir::insert_after_definitions(function.body, bypasses);
  ir::remove_dead_ops(function);
}

}  // namespace russet::optimize
