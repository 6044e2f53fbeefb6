#include "ops/registry.h"

#include <algorithm>
#include <tuple>

#include "base/fail.h"
#include "ops/families.h"

namespace russet::ops {
namespace {

constexpr void (*kFamilies[])(Registry&) = {
    define_activation_ops,    define_binary_ops,         define_compression_ops,
    define_control_ops,       define_convolution_ops,    define_generation_ops,
    define_indexing_ops,      define_linear_algebra_ops, define_list_ops,
    define_normalization_ops, define_pooling_ops,        define_quantization_ops,
    define_random_ops,        define_recurrent_ops,      define_reduction_ops,
    define_resampling_ops,    define_reshaping_ops,      define_slicing_ops,
    define_sorting_ops,       define_unary_ops,
};

auto key_of(const Definition& definition) { return std::tuple(definition.name, definition.since); }

}  // namespace

const Parameter* Definition::find(std::string_view parameter) const {
  for (const Parameter& candidate : parameters) {
    if (candidate.name == parameter) return &candidate;
  }
  return nullptr;
}

void Registry::add(std::string_view name, ir::Opset since, std::string_view signature,
                   ShapeRule rule, Effect effect) {
  definitions_.push_back({name, since, parse_signature(signature), rule, effect});
  traits_.try_emplace(name);
}

void Registry::mark(bool Traits::*trait, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) traits(name).*trait = true;
}

const Registry& Registry::filled() {
  static const Registry all = [] {
    Registry registry;
    for (const auto define : kFamilies) define(registry);
    std::sort(registry.definitions_.begin(), registry.definitions_.end(),
              [](const Definition& a, const Definition& b) { return key_of(a) < key_of(b); });
    return registry;
  }();
  return all;
}

const std::vector<Definition>& all_definitions() { return Registry::filled().definitions_; }

const Traits& traits_of(const ir::Operation& op) {
  static const Traits unknown;
  const auto& known = Registry::filled().traits_;
  const auto found = known.find(op.type);
  return found == known.end() ? unknown : found->second;
}

const Definition* find_definition(std::string_view name, ir::Opset opset) {
  const std::vector<Definition>& all = all_definitions();
  const auto later = std::partition_point(all.begin(), all.end(), [&](const Definition& entry) {
    return key_of(entry) <= std::tuple(name, opset);
  });
  return later != all.begin() && later[-1].name == name ? &later[-1] : nullptr;
}

const Definition& definition_of(std::string_view name, ir::Opset opset) {
  const Definition* definition = find_definition(name, opset);
  if (definition == nullptr) {
    fail(ErrorCode::unsupported, "{} has no op '{}'", ir::minimum_os(opset), name);
  }
  return *definition;
}

void check_signature(const Call& call) {
  for (const ir::Argument& argument : call.op().inputs) {
    const Parameter* parameter = call.definition().find(argument.parameter);
    if (parameter == nullptr) {
      fail(ErrorCode::bad_model, "the op has no input called '{}'", argument.parameter);
    }
    require(parameter->variadic || argument.values.size() <= 1, "'{}' takes one value, not {}",
            parameter->name, argument.values.size());
    for (const ir::ValueId value : argument.values) {
      const DType dtype = call.scope().type(value).dtype;
      require(parameter->allows(dtype), "'{}' must be {}, not {}", parameter->name,
              parameter->types, dtype);
    }
  }
  for (const Parameter& parameter : call.definition().parameters) {
    require(parameter.optional || call.has(parameter.name), "the input '{}' is missing",
            parameter.name);
  }
}

Types same_as_x(const Call& call) { return {call.type("x")}; }

}  // namespace russet::ops
