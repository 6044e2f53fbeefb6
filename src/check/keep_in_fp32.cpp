#include "check/keep_in_fp32.h"

#include <algorithm>
#include <cmath>

#include "base/half.h"
#include "ops/registry.h"

namespace russet::rules {
namespace {

using ir::ValueId;

bool is_fp16(const ir::Function& function, ValueId id) {
  return function[id].type.is_float_tensor() && function[id].type.dtype == DType::fp16;
}

/// Whether the parameter is a compressed weight that Core ML takes only as it is stored.
bool stays_compressed(const Site& site, const ir::Argument& argument) {
  const ir::Operation* producer = site.graph.uses.producer(argument.values[0]);
  const ops::Parameter* parameter = site.definition().find(argument.parameter);
  return producer != nullptr && producer->is_constexpr() &&
         (parameter->need == ops::Need::constant || parameter->name == "weight");
}

bool can_widen(const Graph& graph, const ir::Operation* op) {
  if (op == nullptr || op->type.starts_with("list_")) return false;
  const Site site(graph, *op);
  if (site.definition().effect == ops::Effect::executor) return false;
  // From iOS17 an op's weights need not have the type of its input.
  return site.opset() >= ir::Opset::ios17 ||
         std::none_of(op->inputs.begin(), op->inputs.end(),
                      [&](const ir::Argument& input) { return stays_compressed(site, input); });
}

std::vector<bool> values_to_widen(const Graph& graph) {
  // A margin, since rounding in earlier ops may push a value that is just below the limit over it.
  constexpr double kLimit = kHalfMax * 0.99;
  std::vector<bool> wide(graph.history.size());
  for (ValueId id = 0; id < wide.size(); ++id) {
    const analysis::ValueHistory& seen = graph.history[id];
    const double peak = (graph.feeds_softmax[id] ? seen.highest : seen.peak()).value;
    const auto readers = graph.uses.consumers(id);
    const auto is_widenable = [&](const ir::Operation* op) { return can_widen(graph, op); };
    wide[id] = is_fp16(graph.function, id) && std::abs(peak) > kLimit &&
               !graph.uses.is_returned(id) && is_widenable(graph.uses.producer(id)) &&
               std::all_of(readers.begin(), readers.end(), is_widenable);
  }
  return wide;
}

class Widener {
 public:
  explicit Widener(const Graph& graph) : graph_(graph), wide_(values_to_widen(graph)) {}

  bool touches_wide(const ir::Operation& op) const {
    bool touches = std::any_of(op.outputs.begin(), op.outputs.end(),
                               [&](ValueId id) -> bool { return wide_[id]; });
    if (op.blocks.empty()) ir::for_each_use(op, [&](ValueId id) { touches |= wide_[id]; });
    return touches;
  }

  void widen_cast(const Site& site, Rewriter& rewriter) const {
    ir::Type result = site.result();
    if (wide_[site.output()]) result.dtype = DType::fp32;
    rewriter.retype(result);
    if (rewriter.type_of(site.input("x")).dtype == result.dtype) {
      return rewriter.finish("identity", {{"x", {site.input("x")}}});
    }
    rewriter.finish_with({{"dtype", {rewriter->text(std::string(dtype_name(result.dtype)))}}});
  }

  void widen(const Site& site, Rewriter& rewriter) const {
    ir::Operation op = site.op();
    for (ir::Argument& argument : op.inputs) {
      if (argument.values.empty() || stays_compressed(site, argument)) continue;
      for (ValueId& id : argument.values) id = as_fp32(id, rewriter);
    }
    ir::Function& function = rewriter->function();
    for (ValueId& id : op.outputs) {
      if (!is_fp16(function, id)) continue;
      // A result that fits goes back to fp16, under its old name.
      if (!wide_[id]) id = rewriter->value(function[id].name + "_fp32", rewriter.type_of(id));
      function[id].type.dtype = DType::fp32;
    }
    if (op.outputs != site.op().outputs) op.name = function[op.outputs[0]].name;
    rewriter->append(op);
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      if (op.outputs[i] == site.output(i)) continue;
      const ValueId dtype = rewriter->text("fp16");
      rewriter->append({"cast",
                        function[site.output(i)].name,
                        {{"x", {op.outputs[i]}}, {"dtype", {dtype}}},
                        {site.output(i)}});
    }
  }

 private:
  ValueId as_fp32(ValueId id, Rewriter& rewriter) const {
    if (wide_[id] || !is_fp16(graph_.function, id)) return id;
    const ir::Value& value = graph_.function[id];
    if (!value.constant) return rewriter.cast(id, DType::fp32);
    const auto widened = [narrow = *value.constant] { return narrow.tensor().as(DType::fp32); };
    return rewriter->constant(ir::Constant(DType::fp32, value.constant->shape(), widened),
                              value.name.empty() ? "const" : value.name + "_fp32");
  }

  const Graph& graph_;
  const std::vector<bool> wide_;
};

}  // namespace

std::string keep_in_fp32(const Graph& graph, ir::Function& copy) {
  const Widener widener(graph);
  std::string widened;
  replace_ops(graph.function, copy, [&](const ir::Operation& op, Rewriter& rewriter) {
    if (!widener.touches_wide(op)) return false;
    const Site site(graph, op);
    site.is({"cast"}) ? widener.widen_cast(site, rewriter) : widener.widen(site, rewriter);
    widened += (widened.empty() ? "" : ", ") + ir::describe(graph.function, op);
    return true;
  });
  return widened;
}

}  // namespace russet::rules
