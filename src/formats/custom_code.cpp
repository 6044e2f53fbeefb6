#include "formats/custom_code.h"

#include <set>

#include "base/fail.h"
#include "formats/classic/schema.h"
#include "formats/neural_network/lowering.h"
#include "formats/schema.h"
#include "ir/custom_code.h"
#include "ir/stages.h"

namespace russet::formats {
namespace {

Feature read_parameter(Message value) {
  using enum field::custom_layer_param_value::Field;
  const int kind = value.highest_number();
  if (kind == kDoubleValue) return value.fp64(kind);
  if (kind == kStringValue) return value.text(kind);
  if (kind != field::custom_model_param_value::kBytesValue) return value.integer(kind);
  const std::string_view bytes = value.bytes(kind);
  return Tensor::copy_of(TensorView::row_major(bytes.data(), DType::uint8, {std::ssize(bytes)}));
}

void supply_to_stage(ir::Model& stage, const CustomFunctions& custom, std::set<std::string>& used) {
  using enum field::model::Field;
  auto& foreign = std::get<ir::ForeignModel>(stage.body);
  Message body(foreign.encoded);
  ir::CustomCode code{foreign.kind};
  if (body.has(kCustomModel)) {
    Message settings = body.message(kCustomModel);
    code.name = settings.text(field::custom_model::kClassName);
    code.stored.parameters = read_custom_parameters(settings.map(field::custom_model::kParameters));
  }
  if (const auto found = custom.find(code.name); found != custom.end()) {
    used.insert(code.name);
    code.function = found->second;
    foreign.stand_in = std::make_shared<const ir::CustomCode>(std::move(code));
    return;
  }
  for (const int network : {kNeuralNetwork, kNeuralNetworkClassifier, kNeuralNetworkRegressor}) {
    if (!body.has(network)) continue;
    const ir::SealedModel sealed = foreign;
    lower_neural_network(Message(sealed.encoded).bytes(network), sealed.kind, stage, custom);
    for (const auto& layer : std::get<ir::Program>(stage.body).functions[0].custom_layers) {
      used.insert(layer->name);
    }
    return;
  }
}

}  // namespace

Features read_custom_parameters(const Message::Map& entries) {
  Features parameters;
  for (const auto& [name, value] : entries)
    parameters.emplace(name, read_parameter(Message(value)));
  return parameters;
}

void supply_custom_code(ir::Model& model, const CustomFunctions& custom) {
  if (custom.empty()) return;
  std::set<std::string> used;
  ir::edit_each_stage(model, [&](const std::string&, ir::Model& stage) {
    if (std::holds_alternative<ir::ForeignModel>(stage.body)) supply_to_stage(stage, custom, used);
  });
  for (const auto& [name, function] : custom) {
    require_argument(used.contains(name),
                     "no custom layer, and no stage that needs a function, is called '{}'", name);
  }
}

}  // namespace russet::formats
