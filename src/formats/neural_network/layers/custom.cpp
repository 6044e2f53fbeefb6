#include "base/fail.h"
#include "formats/custom_code.h"
#include "formats/neural_network/layer.h"
#include "formats/neural_network/weights.h"
#include "ir/custom_code.h"

namespace russet::formats::nn {

Blobs lower_custom_layer(Layer& layer, Message& whole, const CustomFunctions& custom) {
  using enum field::custom::Field;
  ir::CustomCode code{layer.params.text(kClassName)};
  const auto found = custom.find(code.name);
  if (found == custom.end()) {
    fail(ErrorCode::unsupported,
         "it is the custom layer '{}', whose code is not in the model; give a function for it as "
         "`custom`, in Python or C++",
         code.name);
  }
  code.function = found->second;
  code.stored.parameters = read_custom_parameters(layer.params.map(kParameters));
  for (const std::string_view encoded : layer.params.repeated(kWeights)) {
    code.stored.weights.push_back(Weights(Message(encoded), {-1}).decoded());
  }

  Graph& graph = layer.graph;
  auto& layers = graph.function().custom_layers;
  const Operand index("index", int64_t{std::ssize(layers)});
  layers.push_back(std::make_shared<const ir::CustomCode>(std::move(code)));
  ir::Operation op{.type = std::string(ir::kCustomOp),
                   .name = whole.text(field::neural_network_layer::kName),
                   .inputs = {{"x", Operand("x", layer.inputs).values},
                              {"index", {graph.builder().literal(index.literal.value())}}},
                   .blocks = {{}}};
  // An output has the rank that the layer states, or else that of the first input.
  const std::vector<std::string_view> stated =
      whole.repeated(field::neural_network_layer::kOutputTensor);
  Blobs results;
  for (size_t i = 0; i < layer.output_count; ++i) {
    const int64_t rank =
        i < stated.size() ? Message(stated[i]).integer(field::tensor::kRank) : layer.input().rank();
    require(rank >= 1 && rank <= Shape::kMaxRank, "an output has the rank {}", rank);
    results.push_back(
        graph.value(DType::fp32, Shape::filled(static_cast<int>(rank), Shape::kUnknown)));
    op.outputs.push_back(results.back().id);
  }
  require(!layer.inputs.empty() && !results.empty(), "it needs an input and an output");
  graph.builder().append(std::move(op));
  return results;
}

}  // namespace russet::formats::nn
