#include "check/placement.h"

#include <algorithm>
#include <map>

#include "check/rule.h"
#include "ir/stages.h"
#include "ops/registry.h"

namespace russet::rules {
namespace {

using enum Confidence;

/// An op that depends on an input.
struct Candidate : Site {
  /// Whether an input of the function has a range of shapes.
  bool is_ranged;

  /// Over its results, and the operands that are not constant.
  bool any_tensor(FunctionRef<bool(const ir::Type&)> test) const {
    const auto passes = [&](ir::ValueId id) {
      return graph.dynamic[id] && test(graph.function[id].type);
    };
    return std::ranges::any_of(op().outputs, passes) ||
           std::ranges::any_of(op().inputs, [&](const ir::Argument& argument) {
             return std::ranges::any_of(argument.values, passes);
           });
  }
  bool has_type(DType dtype) const {
    return any_tensor([&](const ir::Type& type) { return type.dtype == dtype; });
  }
};

bool has_block_scaled_weight(const Candidate& site) {
  return std::ranges::any_of(site.op().inputs, [&](const ir::Argument& argument) {
    const ir::Operation* maker =
        argument.values.empty() ? nullptr : site.graph.uses.producer(argument.values[0]);
    return maker != nullptr && maker->is_constexpr() && has_block_scales({site.graph, *maker});
  });
}

struct EngineLimit {
  std::string_view id;
  Confidence confidence;
  std::string_view cause;
  std::string_view source;
  bool (*excludes)(const Candidate&);
};

constexpr std::string_view kComputePlans = "the compute plans published with WhisperKit's models";

/// An op is listed under the first that excludes it, so the surest come first.
constexpr EngineLimit kEngineLimits[] = {
    {"fp32", high, "fp32 values", "coremltools' typed-execution.md",
     [](const Candidate& site) { return site.has_type(DType::fp32); }},
    {"rank", high, "a rank above 5", "ONNX Runtime issue 14212",
     [](const Candidate& site) {
       return site.any_tensor([](const ir::Type& type) { return type.shape.rank() > 5; });
     }},
    {"shape-range", high, "a shape that follows an input's range, except at its default",
     "coremltools' flexible-inputs.md",
     [](const Candidate& site) {
       return site.is_ranged &&
              site.any_tensor([](const ir::Type& type) { return !type.shape.is_fixed(); });
     }},
    {"recurrent", medium, "a recurrent layer", "coremltools issue 1780",
     [](const Candidate& site) {
       return site.is({"rnn", "gru", "lstm"});
     }},
    {"topk", medium, "a selection of the largest values", "RF-DETR pull request 1495",
     [](const Candidate& site) { return site.is({"topk"}); }},
    {"int32", medium, "int32 values, such as a gather's indices", kComputePlans,
     [](const Candidate& site) { return site.has_type(DType::int32); }},
    {"block-scales", medium, "a weight with a scale for each block",
     "coremltools' opt-quantization-perf.md", has_block_scaled_weight},
    {"control-flow", low, "a branch or a loop", "hollance/neural-engine, on NeuralNetworks",
     [](const Candidate& site) { return !site.op().blocks.empty(); }},
    {"size", low, "a size above 16,384", "coremltools issue 1003",
     [](const Candidate& site) {
       return site.any_tensor([](const ir::Type& type) {
         return std::ranges::any_of(type.shape, [](int64_t size) { return size > 16'384; });
       });
     }},
};

/// Null if none is known to exclude the op. A malformed op is for the other checks to report.
const EngineLimit* limit_on(const Candidate& site) {
  const auto* found = std::ranges::find_if(kEngineLimits, [&](const EngineLimit& limit) {
    try {
      return limit.excludes(site);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::bad_model) throw;
      return false;
    }
  });
  return found == std::end(kEngineLimits) ? nullptr : found;
}

Placement place(const std::string& label, const ir::Function& function, bool is_ranged) {
  const Graph graph(function, nullptr);
  Placement placement{.function = label};
  std::map<const EngineLimit*, std::vector<std::string>> excluded;
  std::optional<bool> was_excluded;
  for (const ir::Operation& op : function.body.operations) {
    if (op.outputs.empty() || !graph.dynamic[op.outputs[0]]) continue;
    if (ops::find_definition(op.type, function.opset) == nullptr) continue;
    const EngineLimit* limit = limit_on({{graph, op}, is_ranged});
    if (limit != nullptr) excluded[limit].push_back(ir::describe(function, op));
    ++placement.ops;
    if (was_excluded == (limit == nullptr)) ++placement.crossings;
    was_excluded = limit != nullptr;
  }
  for (auto& [limit, ops] : excluded) {
    placement.fallbacks.push_back({std::string(limit->id), limit->confidence,
                                   std::string(limit->cause), std::string(limit->source),
                                   std::move(ops)});
  }
  return placement;
}

}  // namespace

std::vector<Placement> place_ops(const ir::Model& model) {
  std::map<const ir::Function*, bool> is_ranged;
  ir::for_each_stage(model, [&](const std::string&, const ir::Model& stage) {
    if (Stage{stage, 0}.functions().empty()) return;
    for (const Interface& interface : stage.description.interfaces) {
      is_ranged[&ir::function_of(std::get<ir::Program>(stage.body), interface)] =
          std::ranges::any_of(interface.inputs, has_shape_range);
    }
  });
  std::vector<Placement> placements;
  ir::for_each_function(model, [&](const std::string& label, const ir::Function& function) {
    if (!is_ranged.contains(&function)) return;
    placements.push_back(place(label, function, is_ranged.at(&function)));
  });
  return placements;
}

}  // namespace russet::rules
