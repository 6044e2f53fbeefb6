#include "check/rule.h"

#include <algorithm>
#include <utility>

#include "ops/registry.h"

namespace russet::rules {
namespace {

std::vector<bool> find_dynamic(const ir::Function& function) {
  std::vector<bool> dynamic(function.values.size());
  for (const ir::ValueId id : function.body.inputs) dynamic[id] = true;
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    bool depends = !op.blocks.empty() || op.type.starts_with("random_");
    for (const ir::Argument& argument : op.inputs) {
      for (const ir::ValueId id : argument.values) {
        const ir::Type& type = function[id].type;
        depends |= dynamic[id] && !(op.type == "shape" && type.ranked && type.shape.is_fixed());
      }
    }
    for (const ir::ValueId id : op.outputs) dynamic[id] = depends;
    for (const ir::Block& block : op.blocks) {
      for (const ir::ValueId id : block.inputs) dynamic[id] = true;
    }
  });
  return dynamic;
}

/// Returns whether any op was replaced.
bool replace_in_block(const ir::Block& original, ir::Block& copy, ops::Builder& builder,
                      FunctionRef<bool(const ir::Operation&, Rewriter&)> replace) {
  bool any = false;
  copy.operations.clear();
  for (const ir::Operation& op : original.operations) {
    if (Rewriter rewriter(builder, op); replace(op, rewriter)) {
      copy.operations.insert(copy.operations.end(), rewriter.built().begin(),
                             rewriter.built().end());
      any = true;
      continue;
    }
    ir::Operation& kept = copy.operations.emplace_back(op);
    for (size_t i = 0; i < op.blocks.size(); ++i) {
      any |= replace_in_block(op.blocks[i], kept.blocks[i], builder, replace);
    }
  }
  return any;
}

}  // namespace

Graph::Graph(const ir::Function& source, const analysis::BadValueLog* search)
    : function(source),
      scope(source),
      uses(source),
      dynamic(find_dynamic(source)),
      feeds_softmax(analysis::feeds_softmax(source)) {
  if (search != nullptr) history = search->history(source);
}

bool Site::is(std::initializer_list<std::string_view> types) const {
  return std::find(types.begin(), types.end(), op().type) != types.end();
}

bool Site::is_constant(std::string_view parameter) const {
  return has(parameter) && scope().is_constant(input(parameter));
}

std::optional<Site> Site::producer(std::string_view parameter, std::string_view type) const {
  const ir::Operation* source = graph.uses.producer(input(parameter));
  if (source == nullptr || source->type != type) return std::nullopt;
  return Site(graph, *source);
}

const analysis::ValueHistory& Site::history(ir::ValueId value) const {
  static const analysis::ValueHistory kZeros;
  return has_samples() ? graph.history[value] : kZeros;
}

const analysis::Fault* Site::fault(analysis::Fault::Kind kind) const {
  for (const ir::ValueId id : op().outputs) {
    const auto& found = history(id).fault;
    if (found && found->kind == kind) return &*found;
  }
  return nullptr;
}

Rewriter::Rewriter(ops::Builder& builder, const ir::Operation& replaced)
    : builder_(builder), replaced_(replaced) {
  builder_.append_to(built_);
}

ir::ValueId Rewriter::flags(const std::vector<bool>& truths) {
  Tensor tensor(DType::boolean, {std::ssize(truths)});
  std::copy(truths.begin(), truths.end(), tensor.mutable_values<bool>().begin());
  return builder_.constant(tensor);
}

ir::ValueId Rewriter::op(std::string_view type, Inputs inputs, const ir::Type& result) {
  const std::string name =
      replaced_.outputs.empty()
          ? std::string(type)
          : fmt::format("{}_{}", builder_.function()[replaced_.outputs[0]].name, type);
  return builder_.typed_op(type, with_defaults(type, std::move(inputs)), result, name);
}

ir::ValueId Rewriter::op(std::string_view type, Inputs inputs) {
  const ir::Type result = type_of(inputs[0].values[0]);
  return op(type, std::move(inputs), result);
}

ir::ValueId Rewriter::cast(ir::ValueId x, DType dtype) {
  ir::Type type = type_of(x);
  if (type.dtype == dtype) return x;
  type.dtype = dtype;
  return op("cast", {{"x", {x}}, {"dtype", {builder_.text(std::string(dtype_name(dtype)))}}}, type);
}

ir::ValueId Rewriter::reshape(ir::ValueId x, const Shape& shape) {
  return op("reshape", {{"x", {x}}, {"shape", {builder_.integers({shape.begin(), shape.end()})}}},
            {type_of(x).dtype, shape});
}

ir::ValueId Rewriter::slice(ir::ValueId x, int axis, int32_t begin, int32_t end) {
  ir::Type type = type_of(x);
  const int rank = type.shape.rank();
  std::vector<int32_t> begins(rank, 0);
  std::vector<int32_t> ends(rank, 0);
  std::vector<bool> to_the_end(rank, true);
  begins[axis] = begin;
  ends[axis] = end;
  to_the_end[axis] = end == 0;
  type.shape[axis] = end - begin;
  return op("slice_by_index",
            {{"x", {x}},
             {"begin", {builder_.integers(begins)}},
             {"end", {builder_.integers(ends)}},
             {"end_mask", {flags(to_the_end)}}},
            type);
}

void Rewriter::finish(std::string_view type, Inputs inputs) {
  builder_.append({.type = std::string(type),
                   .name = replaced_.name,
                   .inputs = with_defaults(type, std::move(inputs)),
                   .outputs = replaced_.outputs,
                   .opaque = replaced_.opaque});
}

void Rewriter::finish_with(const Inputs& changes) { finish(replaced_.type, inputs_with(changes)); }

Rewriter::Inputs Rewriter::inputs_with(const Inputs& changes) const {
  Inputs inputs = replaced_.inputs;
  for (const ir::Argument& change : changes) {
    std::erase_if(inputs,
                  [&](const ir::Argument& old) { return old.parameter == change.parameter; });
    if (!change.values.empty()) inputs.push_back(change);
  }
  return inputs;
}

Rewriter::Inputs Rewriter::with_defaults(std::string_view type, Inputs inputs) {
  ir::Operation draft{.type = std::string(type), .inputs = std::move(inputs)};
  const ops::Scope scope(builder_.function());
  const ops::Call call(scope, draft);
  for (const ops::Parameter& parameter : call.definition().parameters) {
    const std::string_view name = parameter.name;
    if (parameter.default_value.empty() || call.has(name)) continue;
    if (parameter.types == "bool") draft.set_input(name, builder_.flag(call.flag(name)));
    if (parameter.types == "string") draft.set_input(name, builder_.text(call.text(name)));
    if (parameter.types == "int32") {
      draft.set_input(name, builder_.integer(static_cast<int32_t>(call.integer(name))));
    }
    if (parameter.types == "float") {
      draft.set_input(name, builder_.real(call.real(name), call.dtype("x")));
    }
  }
  return std::move(draft.inputs);
}

void replace_ops(const ir::Function& original, ir::Function& copy,
                 FunctionRef<bool(const ir::Operation&, Rewriter&)> replace) {
  ops::Builder builder(copy);
  if (!replace_in_block(original.body, copy.body, builder, replace)) return;
  ir::remove_dead_ops(copy);
  // In the order in which they are read back, so that writing them again gives the same bytes.
  ir::edit_each_op(copy.body, [](ir::Operation& op) {
    std::sort(op.inputs.begin(), op.inputs.end(), [](const ir::Argument& a, const ir::Argument& b) {
      return a.parameter < b.parameter;
    });
  });
}

std::span<const ir::Function> Stage::functions() const {
  const auto* program = std::get_if<ir::Program>(&model.body);
  if (program == nullptr || !model.lowered_from.empty()) return {};
  return program->functions;
}

Matches match_features(const Stage& stage, FeatureList list, Confidence confidence,
                       FunctionRef<std::string(const FeatureDescription&)> describe) {
  Matches matches;
  for (const Interface& interface : stage.model.description.interfaces) {
    for (const FeatureDescription& feature : interface.*list) {
      const std::string cause = describe(feature);
      if (cause.empty()) continue;
      const std::string of = interface.function.empty() ? "" : " of " + interface.function;
      matches.push_back({confidence, fmt::format("'{}'{} {}", feature.name, of, cause)});
    }
  }
  return matches;
}

Matches match_every_feature(const Stage& stage, Confidence confidence,
                            FunctionRef<std::string(const FeatureDescription&)> describe) {
  return joined({match_features(stage, &Interface::inputs, confidence, describe),
                 match_features(stage, &Interface::outputs, confidence, describe),
                 match_features(stage, &Interface::states, confidence, describe)});
}

Matches joined(std::initializer_list<Matches> lists) {
  Matches all;
  for (const Matches& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

bool has_shape_range(const FeatureDescription& input) {
  return input.kind != FeatureKind::sequence &&
         std::ranges::any_of(input.size_ranges, [](auto& range) { return range.min != range.max; });
}

bool has_block_scales(const Site& site) {
  if (!site.is({"constexpr_blockwise_shift_scale", "constexpr_sparse_blockwise_shift_scale"})) {
    return false;
  }
  return std::ranges::count_if(site.shape("scale"), [](int64_t n) { return n > 1; }) >= 2;
}

}  // namespace russet::rules
