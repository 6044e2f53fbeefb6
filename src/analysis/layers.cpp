#include "analysis/layers.h"

#include <algorithm>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "ops/registry.h"

namespace russet::analysis {
namespace {

/// What coremltools appends to a name when it converts to fp16.
constexpr std::string_view kHalfSuffix = "_cast_fp16";

bool is_pure(const ir::Function& function, const ir::Operation& op) {
  const ops::Definition* definition = ops::find_definition(op.type, function.opset);
  return definition != nullptr && definition->effect == ops::Effect::pure;
}

bool are_alike(const ir::Type& a, const ir::Type& b) {
  return a.kind == ir::TypeKind::tensor && b.kind == a.kind && a.dtype != DType::string &&
         b.dtype != DType::string && is_float(a.dtype) == is_float(b.dtype) &&
         (a.shape == b.shape || !a.ranked || !b.ranked || !a.shape.is_fixed() ||
          !b.shape.is_fixed());
}

/// Hands out B's values by name, each once. Sibling blocks may repeat a name: those go in order.
class Counterparts {
 public:
  explicit Counterparts(const ir::Function& b) : b_(b) {
    const auto add = [&](const std::vector<ir::ValueId>& values) {
      for (const ir::ValueId value : values) free_.emplace(b[value].name, value);
    };
    add(b.body.inputs);
    ir::for_each_op(b.body, [&](const ir::Operation& op) {
      if (op.type != "classify") add(op.outputs);
      for (const ir::Block& block : op.blocks) add(block.inputs);
    });
  }

  std::optional<ir::ValueId> take(const ir::Value& value,
                                  const std::unordered_set<std::string_view>& names_in_a) {
    std::string name = value.name;
    if (!free_.contains(name)) {
      name = name.ends_with(kHalfSuffix) ? name.substr(0, name.size() - kHalfSuffix.size())
                                         : name + std::string(kHalfSuffix);
      if (names_in_a.contains(name) || !free_.contains(name)) return std::nullopt;
    }
    const auto found = free_.lower_bound(name);
    if (!are_alike(value.type, b_[found->second].type)) return std::nullopt;
    return free_.extract(found).mapped();
  }

 private:
  const ir::Function& b_;
  std::multimap<std::string, ir::ValueId> free_;
};

}  // namespace

std::vector<bool> varying_values(const ir::Function& function) {
  std::vector<bool> varies(function.values.size());
  for (const ir::ValueId input : function.body.inputs) varies[input] = true;
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    bool any = !op.is_const() && !is_pure(function, op);
    ir::for_each_use(op, [&](ir::ValueId input) { any = any || varies[input]; });
    for (const ir::ValueId output : op.outputs) varies[output] = any;
    for (const ir::Block& block : op.blocks) {
      for (const ir::ValueId input : block.inputs) varies[input] = true;
    }
  });
  return varies;
}

Matching match_layers(const ir::Function& a, const ir::Function& b) {
  std::unordered_set<std::string_view> names;
  for (const ir::Value& value : a.values) names.insert(value.name);
  Counterparts counterparts(b);
  Matching matching;
  const auto share = [&](ir::ValueId in_a) {
    const std::optional<ir::ValueId> in_b = counterparts.take(a[in_a], names);
    if (in_b) matching.shared[*in_b] = in_a;
    return in_b;
  };

  const std::vector<bool> varies = varying_values(a);
  const std::set<ir::ValueId> returned(a.body.outputs.begin(), a.body.outputs.end());
  bool has_inner_layers = false;
  bool shares_inner_layers = false;
  for (const ir::ValueId input : a.body.inputs) share(input);
  ir::for_each_op(a.body, [&](const ir::Operation& op) {
    for (const ir::Block& block : op.blocks) {
      for (const ir::ValueId input : block.inputs) share(input);
    }
    for (const ir::ValueId value : op.outputs) {
      if (!varies[value] || op.type == "classify") continue;
      const bool inner = !returned.contains(value);
      const bool is_layer = a[value].type.is_float_tensor() &&
                            !(inner && (ops::traits_of(op).passes_on || op.type == "read_state"));
      if (!is_layer && is_pure(a, op)) continue;
      const std::optional<ir::ValueId> in_b = share(value);
      if (is_layer && in_b) matching.layers.push_back({&op, value, *in_b});
      has_inner_layers |= is_layer && inner;
      shares_inner_layers |= is_layer && inner && in_b;
    }
  });
  return has_inner_layers && !shares_inner_layers ? Matching() : matching;
}

std::vector<uint32_t> op_positions(const ir::Function& function) {
  std::vector<uint32_t> positions(function.values.size());
  uint32_t count = 0;
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    for (const ir::ValueId output : op.outputs) positions[output] = count;
    ++count;
  });
  return positions;
}

std::optional<Cutout> cut_out(const ir::Function& b, const ir::UseDef& uses,
                              const std::vector<uint32_t>& positions, ir::ValueId value,
                              const Matching& matching) {
  Cutout cutout{{.name = b.name, .opset = b.opset}};
  ir::Function& function = cutout.function;
  std::unordered_map<ir::ValueId, ir::ValueId> ids;
  const auto copy_of = [&](ir::ValueId origin) {
    const auto [entry, is_new] = ids.try_emplace(origin);
    if (is_new) {
      entry->second = function.add(b[origin]);
      cutout.origins.push_back(origin);
    }
    return entry->second;
  };
  function.body.outputs = {copy_of(value)};

  // `origins` grows as the ops that are found ask for more values.
  std::map<uint32_t, const ir::Operation*> needed;
  for (ir::ValueId id = 0; id < cutout.origins.size(); ++id) {
    const ir::ValueId origin = cutout.origins[id];
    const ir::Operation* op = uses.producer(origin);
    if (b[origin].constant) continue;
    if (origin != value && matching.shared.contains(origin)) {
      function.body.inputs.push_back(id);
    } else if (op != nullptr && is_pure(b, *op)) {
      needed.emplace(positions[origin], op);
      ir::for_each_use(*op, copy_of);
    } else {
      return std::nullopt;
    }
  }

  for (const auto& [position, op] : needed) {
    ir::Operation& copy = function.body.operations.emplace_back(*op);
    for (ir::Argument& argument : copy.inputs) {
      for (ir::ValueId& input : argument.values) input = copy_of(input);
    }
    for (ir::ValueId& output : copy.outputs) {
      // One of several results may be shared, and then that is an input.
      if (output != value && matching.shared.contains(output)) {
        cutout.origins.push_back(output);
        output = function.add(b[output]);
      } else {
        output = copy_of(output);
      }
    }
  }
  function.values.shrink_to_fit();
  return cutout;
}

std::string module_of(const ir::Function& function, const ir::Operation& op) {
  for (const char* parameter : {"weight", "gamma", "bias", "beta"}) {
    if (op.find(parameter) == nullptr) continue;
    std::string_view name = function[op.input(parameter)].name;
    const size_t end = std::min(name.rfind("_weight"), name.rfind("_bias"));
    if (end == std::string_view::npos) continue;
    // The converter numbers a weight into which it has folded another op.
    if (name.substr(end).starts_with("_weight_0") || name.substr(end).starts_with("_bias_0"))
      continue;
    name = name.substr(0, end);
    // torch.export puts this before each parameter.
    if (name.starts_with("p_")) name.remove_prefix(2);
    // The converter names a constant that it made itself after the op.
    if (!op.name.starts_with(name) && !name.starts_with(op.name)) return std::string(name);
  }
  return {};
}

}  // namespace russet::analysis
