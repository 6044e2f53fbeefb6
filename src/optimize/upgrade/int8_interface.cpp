#include "optimize/upgrade/int8_interface.h"

#include <algorithm>
#include <sstream>

#include "base/fail.h"
#include "ir/use_def.h"
#include "ops/builder.h"
#include "optimize/upgrade/raise_opset.h"

namespace russet::optimize {
namespace {

constexpr const char* kScaleKey = "russet.scale.";
constexpr const char* kZeroPointKey = "russet.zero_point.";

/// Where the function's inputs or outputs hold the feature.
ir::ValueId& place_of(const ir::Function& function, std::vector<ir::ValueId>& ids,
                      const std::string& name) {
  const auto found =
      std::ranges::find(ids, name, [&](ir::ValueId id) { return function[id].name; });
  require(found != ids.end(), "the program lacks the feature '{}'", name);
  return *found;
}

/// Puts a value of another type in a feature's place, with a `quantize` or a `dequantize` between
/// it and the old one.
void convert_feature(ir::Function& function, FeatureDescription& feature, bool is_input,
                     DType dtype, const Int8Encoding& encoding) {
  ops::Builder builder(function);
  std::vector<ir::Operation> added;
  builder.append_to(added);
  ir::ValueId& place =
      place_of(function, is_input ? function.body.inputs : function.body.outputs, feature.name);
  ir::Type type = function[place].type;
  const DType real = is_float(dtype) ? dtype : type.dtype;
  type.dtype = feature.dtype = dtype;
  const ir::ValueId inner = place;
  const ir::ValueId outer = builder.value(feature.name + "_inner", type);
  std::swap(function[inner].name, function[outer].name);
  place = outer;

  const bool quantizes = is_float(dtype) == is_input;
  ir::Operation op{quantizes ? "quantize" : "dequantize",
                   function[inner].name + "_codes",
                   {{"input", {is_input ? outer : inner}},
                    {"scale", {builder.real(encoding.scale, real)}},
                    {"zero_point", {builder.constant(Tensor::of({}, {encoding.zero_point}))}}},
                   {is_input ? inner : outer}};
  if (quantizes) op.set_input("output_dtype", builder.text("int8"));
  builder.append(std::move(op));
  std::vector<ir::Operation>& operations = function.body.operations;
  operations.insert(is_input ? operations.begin() : operations.end(), added.begin(), added.end());
}

/// Nothing unless the input's only use, perhaps after a cast, is a `quantize` to int8 with one
/// scale.
std::optional<Int8Encoding> replace_first_quantize(ir::Function& function,
                                                   FeatureDescription& input) {
  ir::ValueId& place = place_of(function, function.body.inputs, input.name);
  const ir::UseDef uses(function);
  const auto only_use = [&](ir::ValueId id) {
    return uses.consumers(id).size() == 1 && !uses.is_returned(id) ? uses.consumers(id)[0]
                                                                   : nullptr;
  };
  const ir::Operation* op = only_use(place);
  if (op != nullptr && op->type == "cast") op = only_use(op->outputs[0]);
  if (op == nullptr || op->type != "quantize") return std::nullopt;
  const ir::ValueId codes = op->outputs[0];
  const std::optional<ir::Constant>& scale = function[op->input("scale")].constant;
  const auto at_top = std::ranges::find(function.body.operations, op, [](auto& it) { return &it; });
  if (function[codes].type.dtype != DType::int8 || !scale || scale->shape().count() != 1 ||
      uses.is_returned(codes) || at_top == function.body.operations.end()) {
    return std::nullopt;
  }
  Int8Encoding encoding{scale->tensor().as(DType::fp32).values<float>()[0]};
  if (op->find("zero_point") != nullptr) {
    encoding.zero_point =
        function[op->input("zero_point")].constant.value().tensor().values<int8_t>()[0];
  }
  function.body.operations.erase(at_top);
  std::swap(function[place].name, function[codes].name);
  place = codes;
  input.dtype = DType::int8;
  ir::remove_dead_ops(function);
  return encoding;
}

std::optional<Int8Encoding> stated_encoding(const Metadata& metadata, const std::string& name) {
  const auto scale = metadata.user_defined.find(kScaleKey + name);
  const auto zero_point = metadata.user_defined.find(kZeroPointKey + name);
  if (scale == metadata.user_defined.end() || zero_point == metadata.user_defined.end())
    return std::nullopt;
  std::istringstream text(scale->second + " " + zero_point->second);
  text.imbue(std::locale::classic());
  float step = 0;
  int zero = 0;
  text >> step >> zero;
  require(text && step > 0 && zero >= INT8_MIN && zero <= INT8_MAX,
          "the metadata has no valid scale and zero point for '{}'", name);
  return Int8Encoding{step, static_cast<int8_t>(zero)};
}

}  // namespace

std::vector<ir::ValueId> float_interface_of(const ir::Model& model) {
  const auto* program = std::get_if<ir::Program>(&model.body);
  if (program == nullptr || program->functions.size() != 1) {
    fail(ErrorCode::unsupported,
         "only a model of one function can be given int8 inputs and outputs");
  }
  const ir::Function& function = program->functions[0];
  const Interface& interface = model.description.interfaces[0];
  std::vector<ir::ValueId> found;
  const auto add = [&](const std::vector<FeatureDescription>& features,
                       std::vector<ir::ValueId> ids) {
    for (const FeatureDescription& feature : features) {
      if (feature.kind != FeatureKind::array || !is_float(feature.dtype) || feature.optional)
        continue;
      const ir::ValueId id = place_of(function, ids, feature.name);
      // One value cannot be both, since each needs an op of its own.
      if (std::erase(found, id) == 0) found.push_back(id);
    }
  };
  add(interface.inputs, function.body.inputs);
  add(interface.outputs, function.body.outputs);
  require_argument(!found.empty(),
                   "no input or output is an array of floats, so none can become int8");
  return found;
}

void make_interface_int8(ir::Model& model, const std::map<std::string, Int8Encoding>& encodings) {
  raise_opset(model, ir::Opset::ios26);
  ir::Function& function = std::get<ir::Program>(model.body).functions[0];
  Interface& interface = model.description.interfaces[0];
  for (const bool is_input : {true, false}) {
    for (FeatureDescription& feature : is_input ? interface.inputs : interface.outputs) {
      if (!encodings.contains(feature.name)) continue;
      const auto own = is_input ? replace_first_quantize(function, feature) : std::nullopt;
      const Int8Encoding encoding = own.value_or(encodings.at(feature.name));
      if (!own) convert_feature(function, feature, is_input, DType::int8, encoding);
      auto& entries = model.description.metadata.user_defined;
      entries[kScaleKey + feature.name] = fmt::format("{}", encoding.scale);
      entries[kZeroPointKey + feature.name] = std::to_string(encoding.zero_point);
    }
  }
}

void restore_float_interface(ir::Model& model, const Description& like) {
  auto* program = std::get_if<ir::Program>(&model.body);
  if (program == nullptr || program->functions.size() != 1) return;
  Interface& interface = model.description.interfaces[0];
  for (const bool is_input : {true, false}) {
    const auto& others = is_input ? like.interfaces[0].inputs : like.interfaces[0].outputs;
    for (FeatureDescription& feature : is_input ? interface.inputs : interface.outputs) {
      const auto other = std::ranges::find(others, feature.name, &FeatureDescription::name);
      if (feature.dtype != DType::int8 || other == others.end() || !is_float(other->dtype))
        continue;
      if (const auto encoding = stated_encoding(model.description.metadata, feature.name)) {
        convert_feature(program->functions[0], feature, is_input, DType::fp32, *encoding);
      }
    }
  }
}

}  // namespace russet::optimize
