#include "ops/builder.h"

#include <utility>

#include "base/fail.h"
#include "base/heartbeat.h"
#include "ops/registry.h"

namespace russet::ops {

Builder::Builder(ir::Function& function)
    : function_(function), operations_(&function.body.operations) {
  for (const ir::Value& value : function.values) names_.add(value.name, 0);
  ir::for_each_op(function.body, [&](const ir::Operation& op) { names_.add(op.name, 0); });
}

void Builder::append(ir::Operation op) {
  Heartbeat::beat();
  operations_->push_back(std::move(op));
}

ir::ValueId Builder::input(std::string_view name, const ir::Type& type) {
  return function_.body.inputs.emplace_back(value(name, type));
}

ir::ValueId Builder::value(std::string_view name, const ir::Type& type) {
  return function_.add({unique_name(name), type});
}

ir::ValueId Builder::constant(const ir::Constant& contents, std::string_view name) {
  const ir::ValueId id = literal(contents);
  function_[id].name = unique_name(name);
  append({.type = "const", .name = function_[id].name, .outputs = {id}});
  return id;
}

ir::ValueId Builder::constant(const Tensor& contents, std::string_view name) {
  return constant(ir::Constant(contents), name);
}

ir::ValueId Builder::integer(int32_t number) { return constant(Tensor::of({}, {number})); }

ir::ValueId Builder::integers(const std::vector<int32_t>& numbers) {
  return constant(Tensor::of<int32_t>({std::ssize(numbers)}, numbers));
}

ir::ValueId Builder::real(float number, DType dtype) {
  return constant(Tensor::of({}, {number}).as(dtype));
}

ir::ValueId Builder::flag(bool truth) { return constant(Tensor::of({}, {truth})); }

ir::ValueId Builder::text(std::string string) {
  return constant(ir::Constant(Shape(), {std::move(string)}));
}

ir::ValueId Builder::literal(const ir::Constant& contents) {
  return function_.add({.type = {contents.dtype(), contents.shape()}, .constant = contents});
}

ir::ValueId Builder::op(std::string_view type, Inputs inputs, std::string_view name) {
  ir::Operation draft{.type = std::string(type), .inputs = std::move(inputs)};
  const Scope scope(function_);
  const Call call(scope, draft);
  check_signature(call);
  const ShapeRule rule = call.definition().rule;
  const Types types = rule != nullptr ? rule(call) : Types();
  require(types.size() == 1, "the output type of '{}' must be given", type);
  return typed_op(type, std::move(draft.inputs), {types[0].dtype, types[0].shape}, name);
}

ir::ValueId Builder::typed_op(std::string_view type, Inputs inputs, const ir::Type& result,
                              std::string_view name) {
  const ir::ValueId id = value(name.empty() ? type : name, result);
  append({std::string(type), function_[id].name, std::move(inputs), {id}});
  return id;
}

std::string Builder::unique_name(std::string_view hint) {
  std::string name(hint);
  while (!names_.add(name, 0).second) {
    name = fmt::format("{}_{}", hint, ++*names_.add(hint).first);
  }
  return name;
}

}  // namespace russet::ops
