#include "language/pieces.h"

#include <algorithm>

#include "base/fail.h"
#include "language/head.h"
#include "ops/traits.h"

namespace russet::language {
namespace {

Piece whole_piece(const ir::Model& part, const Interface& interface, const NamedRoles& roles,
                  const Standing& standing) {
  const auto* program = std::get_if<ir::Program>(&part.body);
  return {.part = &part,
          .function = program != nullptr ? &ir::function_of(*program, interface) : nullptr,
          .name = interface.function,
          .inputs = roles_of_inputs(interface, roles, standing)};
}

ir::ValueId returned_as(const ir::Function& function, const std::string& name) {
  for (const ir::ValueId id : function.body.outputs) {
    if (function[id].name == name) return id;
  }
  fail(ErrorCode::bad_model, "the program lacks the feature '{}'", name);
}

/// Makes `piece` run `function`, with the inputs and states of `interface`.
void replace_function(Piece& piece, ir::Function function, Interface interface) {
  interface.outputs.clear();
  interface.label_output = interface.scores_output = {};
  piece.outputs.clear();
  for (const ir::ValueId id : function.body.outputs) {
    piece.outputs.push_back(function[id].name);
    interface.outputs.push_back({.name = function[id].name, .dtype = function[id].type.dtype});
  }
  ir::Program program;
  program.functions.push_back(std::move(function));
  piece.edited = std::make_unique<ir::Model>(
      ir::Model{.path = piece.part->path,
                .specification_version = piece.part->specification_version,
                .description = {{std::move(interface)}, piece.name},
                .body = std::move(program),
                .files = piece.part->files});
}

ir::Function returning(ir::Function function, const std::vector<ir::ValueId>& outputs) {
  function.body.outputs = outputs;
  ir::remove_dead_ops(function);
  return function;
}

Piece head_piece(const Piece& whole, ir::Function head) {
  const ir::Value input = head[head.body.inputs[0]];
  const int rank = input.type.shape.rank();
  FeatureDescription hidden{.name = input.name,
                            .dtype = input.type.dtype,
                            .shape = Shape::filled(rank, 1),
                            .size_ranges = std::vector<SizeRange>(rank, {1, 1})};
  hidden.shape[rank - 1] = input.type.shape.back();
  hidden.size_ranges[rank - 1] = {input.type.shape.back(), input.type.shape.back()};
  hidden.size_ranges[rank - 2].max = SizeRange::kUnbounded;
  Piece piece{.part = whole.part,
              .function = whole.function,
              .name = whole.name,
              .inputs = {{input.name, Role::hidden}},
              .is_head = true};
  replace_function(piece, std::move(head), {.function = whole.name, .inputs = {hidden}});
  return piece;
}

/// Empty if they cannot be found.
std::vector<ir::ValueId> find_logits(const ir::Function& function, const ir::UseDef& uses,
                                     const NamedRoles& outputs) {
  std::vector<ir::ValueId> logits;
  for (const auto& [name, role] : outputs) {
    const ir::ValueId id = returned_as(function, name);
    if (role == Role::argmax) return logits_behind_argmax(function, uses, id);
    logits.push_back(outputs.size() == 1 ? logits_behind_softmax(uses, id) : id);
  }
  return logits;
}

/// Nothing if the outputs are unclear.
std::optional<Pieces> try_cutting(const ir::Model& part, const Interface& interface,
                                  const NamedRoles& roles, const Standing& standing) {
  Piece whole = whole_piece(part, interface, roles, standing);
  const NamedRoles outputs = roles_of_outputs(interface, roles, standing);
  if (outputs.empty()) return std::nullopt;
  for (const NamedRole& output : outputs) whole.outputs.push_back(output.name);
  if (whole.function == nullptr && outputs[0].role == Role::argmax) return std::nullopt;
  if (whole.function == nullptr || !standing.is_last) return Pieces{std::move(whole)};

  const ir::Function& function = *whole.function;
  const ir::UseDef uses(function);
  const std::vector<ir::ValueId> logits = find_logits(function, uses, outputs);
  if (logits.empty()) return std::nullopt;
  std::optional<ir::Function> head = cut_out_head(function, uses, logits);
  if (!head) {
    if (!uses.is_returned(logits[0]) || outputs[0].role == Role::argmax) {
      replace_function(whole, returning(function, logits), interface);
    }
    return Pieces{std::move(whole)};
  }
  const ir::ValueId cut = head->body.inputs[0];
  const int64_t width = (*head)[cut].type.shape.back();
  Pieces pieces{.head = head_piece(whole, std::move(*head))};
  if (function.body.inputs != std::vector{cut}) {
    ir::Function body = returning(function, {cut});
    body[cut].type.shape[body[cut].type.shape.rank() - 1] = width;
    replace_function(whole, std::move(body), interface);
    pieces.body = std::move(whole);
  }
  return pieces;
}

/// The type of the last op that computes on the piece's first output; empty if there is none.
std::string last_op_of(const Piece& piece) {
  if (piece.function == nullptr) return {};
  const ir::Function& function =
      piece.edited ? std::get<ir::Program>(piece.edited->body).functions[0] : *piece.function;
  ir::ValueId value = returned_as(function, piece.outputs[0]);
  const std::vector<ir::Operation>& ops = function.body.operations;
  for (auto op = ops.rbegin(); op != ops.rend(); ++op) {
    if (op->outputs.empty() || op->outputs[0] != value) continue;
    if (!ops::traits_of(*op).passes_on || op->type.starts_with("slice")) return op->type;
    value = op->input(op->find("x") != nullptr ? "x" : "input");
  }
  return {};
}

}  // namespace

Pieces cut_into_pieces(const ir::Model& part, const std::string& name, const NamedRoles& roles,
                       const Standing& standing) {
  const Interface& interface = part.description.interface_of(name);
  if (std::optional<Pieces> pieces = try_cutting(part, interface, roles, standing)) {
    return std::move(*pieces);
  }
  const NamedRoles outputs = roles_of_outputs(interface, roles, standing);
  if (outputs.empty()) refuse_outputs(interface, standing.is_last ? Role::logits : Role::hidden);
  fail(ErrorCode::unsupported, "the logits of which '{}' is the argmax cannot be found",
       outputs[0].name);
}

Piece prefill_for(const Piece& step, const std::string& name, const NamedRoles& roles,
                  const Standing& standing) {
  const Interface& interface = step.part->description.interface_of(name);
  std::optional<Pieces> pieces = try_cutting(*step.part, interface, roles, standing);
  if (pieces && pieces->body && pieces->body->outputs.size() == step.outputs.size() &&
      last_op_of(*pieces->body) == last_op_of(step)) {
    return std::move(*pieces->body);
  }
  Piece piece = whole_piece(*step.part, interface, roles, standing);
  if (piece.function != nullptr && standing.is_last) {
    replace_function(piece, returning(*piece.function, {}), interface);
  }
  return piece;
}

}  // namespace russet::language
