#include "support/test_model.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "formats/compiled/compiled_model.h"
#include "formats/mil_text/mil_text.h"
#include "runtime/session.h"
#include "support/sessions.h"

namespace russet::test {
namespace {

ir::Program read_back(const std::string& text) {
  formats::WeightReader no_weights(formats::ModelFolder("."), "");
  return formats::parse_program(text, no_weights);
}

Tensor first_output(const ir::Model& model, const Features& inputs, const ModelOptions& options) {
  return std::get<Tensor>(
      runtime::Session(model, test::on_cpu(options)).run(inputs).begin()->second);
}

}  // namespace

TestModel::TestModel(ir::Opset opset)
    : function_{.name = "main", .opset = opset}, builder_(function_) {}

ir::Model TestModel::finish(const std::vector<ir::ValueId>& outputs) const {
  ir::Function function = function_;
  function.body.outputs = outputs;
  return formats::model_of_program({.functions = {function}}, "test.mlpackage");
}

Tensor TestModel::run(ir::ValueId output, const Features& inputs,
                      const ModelOptions& options) const {
  ir::Model model = finish({output});
  Tensor result = first_output(model, inputs, options);

  const std::string text = formats::print_program(std::get<ir::Program>(model.body));
  model.body = read_back(text);
  const Tensor again = first_output(model, inputs, options);
  EXPECT_TRUE(again.shape() == result.shape() &&
              std::equal(again.bytes().begin(), again.bytes().end(), result.bytes().begin(),
                         result.bytes().end()))
      << "the result changes when the model is read back from\n"
      << text;
  return result;
}

std::vector<double> elements(const Tensor& tensor) {
  const Tensor wide = tensor.as(DType::fp64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

std::vector<double> elements(const Feature& feature) { return elements(std::get<Tensor>(feature)); }

Tensor random_tensor(DType dtype, const Shape& shape, uint32_t seed) {
  Tensor tensor(DType::fp32, shape);
  uint64_t state = seed;
  for (float& value : tensor.mutable_values<float>()) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    value = static_cast<float>(state >> 40U) * 0x1p-23F - 1;
  }
  return tensor.as(dtype);
}

}  // namespace russet::test
