#include "analysis/bad_values.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/convert.h"
#include "cpu/kernels/extremes.h"
#include "ir/stages.h"
#include "ops/traits.h"

namespace russet::analysis {
namespace {

struct Summary {
  double low = 0;
  double high = 0;
  bool has_infinity = false;
  bool has_plus_infinity = false;
  bool has_nan = false;
};

Summary summarize(const TensorView& tensor) {
  const int64_t count = tensor.shape.count();
  if (count == 0) return {};
  if (tensor.dtype == DType::int32) {
    const auto* x = static_cast<const int32_t*>(tensor.data);
    const auto [low, high] = std::minmax_element(x, x + count);
    return {std::min<double>(*low, 0), std::max<double>(*high, 0)};
  }
  const auto* x = static_cast<const float*>(tensor.data);
  const kernels::Extremes found = kernels::find_extremes(x, count);
  return {std::min(found.min, 0.0F), std::max(found.max, 0.0F), found.has_infinity,
          found.has_infinity && std::find(x, x + count, INFINITY) != x + count, found.has_nan};
}

bool narrows_integers(const ir::Function& function, const ir::Operation& op) {
  const DType to = function[op.outputs[0]].type.dtype;
  return op.type == "cast" && function[op.input("x")].type.dtype == DType::int32 &&
         (to == DType::int16 || to == DType::uint16);
}

}  // namespace

std::vector<bool> feeds_softmax(const ir::Function& function) {
  std::vector<const ir::Operation*> ops;
  ir::for_each_op(function.body, [&](const ir::Operation& op) { ops.push_back(&op); });
  std::reverse(ops.begin(), ops.end());

  std::vector<bool> feeds(function.values.size());
  for (const ir::Operation* op : ops) {
    if (op->outputs.empty()) continue;
    const bool in_fp16 = function[op->outputs[0]].type.dtype == DType::fp16;
    const bool carries = feeds[op->outputs[0]] && ops::traits_of(*op).carries_masks;
    for (const auto& [parameter, values] : op->inputs) {
      if (!carries && !(in_fp16 && (op->type == "softmax" || parameter == "attn_mask"))) continue;
      for (const ir::ValueId id : values) feeds[id] = function[id].type.is_float_tensor();
    }
  }
  return feeds;
}

BadValueLog::BadValueLog(std::span<const ir::Model> models) : models_(models) {
  for (const ir::Model& model : models) {
    ir::for_each_function(model, [&](const std::string&, const ir::Function& function) {
      const size_t count = function.values.size();
      functions_.emplace(&function,
                         Watched{ir::UseDef(function), feeds_softmax(function),
                                 std::vector<Latest>(count), std::vector<ValueHistory>(count)});
    });
  }
}

// All that is computed. To watch a weight would be to widen it.
std::vector<ir::ValueId> BadValueLog::watch(const ir::Function& function) {
  std::vector<ir::ValueId> values = function.body.inputs;
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    if (op.is_const() || op.is_constexpr() || op.type == "classify") return;
    values.insert(values.end(), op.outputs.begin(), op.outputs.end());
    for (const ir::Block& block : op.blocks) {
      values.insert(values.end(), block.inputs.begin(), block.inputs.end());
    }
  });
  std::erase_if(values, [&](ir::ValueId id) { return function[id].type.dtype == DType::string; });
  return values;
}

std::optional<Fault::Kind> BadValueLog::follow(const std::string& sample, FunctionRef<void()> run) {
  sample_ = sample;
  first_fault_.reset();
  try {
    run();
  } catch (const Error& error) {
    if (!record_bad_index(error)) throw;
  }
  return first_fault_;
}

void BadValueLog::observe(const ir::Function& function, ir::ValueId value,
                          const TensorView& tensor) {
  Watched& watched = functions_.at(&function);
  const Summary seen = summarize(tensor);
  Latest& latest = watched.latest[value];
  latest = {seen.low, seen.high, seen.has_infinity};

  ValueHistory& history = watched.history[value];
  const ir::Operation* op = watched.uses.producer(value);
  if (op == nullptr || !op->blocks.empty()) {
    // These values are handed over, not computed. An input that fp16 cannot hold is left for the
    // op that reads it to answer for.
    latest.spoiled = seen.has_nan;
    if (op == nullptr && seen.has_plus_infinity) latest = {.high = INFINITY};
  } else if (inputs_of(function, *op, false).spoiled) {
    latest.spoiled = true;
    return;
  } else if (seen.has_nan || seen.has_infinity) {
    const Latest inputs = inputs_of(function, *op, true);
    const bool masks = watched.feeds_softmax[value] && !seen.has_plus_infinity;
    latest.spoiled = seen.has_nan || (!inputs.has_infinity && !masks);
    const Fault::Kind kind = seen.has_nan ? Fault::Kind::nan : Fault::Kind::infinity;
    if (latest.spoiled) record(history, kind, inputs.peak());
  } else if (narrows_integers(function, *op)) {
    const Latest& x = watched.latest[op->input("x")];
    const IntegerRange room = range_of(function[value].type.dtype);
    const bool too_low = x.low < static_cast<double>(room.min);
    latest.spoiled = too_low || x.high > static_cast<double>(room.max);
    if (latest.spoiled) record(history, Fault::Kind::wrapped, too_low ? x.low : x.high);
  }
  if (seen.low < history.lowest.value) history.lowest = {seen.low, sample_};
  if (seen.high > history.highest.value) history.highest = {seen.high, sample_};
}

BadValueLog::Latest BadValueLog::inputs_of(const ir::Function& function, const ir::Operation& op,
                                           bool with_constants) const {
  const Watched& watched = functions_.at(&function);
  Latest all;
  ir::for_each_use(op, [&](ir::ValueId id) {
    const Latest& input = watched.latest[id];
    all.low = std::min(all.low, input.low);
    all.high = std::max(all.high, input.high);
    all.has_infinity |= input.has_infinity;
    all.spoiled |= input.spoiled;
    const auto& constant = function[id].constant;
    if (with_constants && constant && is_float(constant->dtype())) {
      // A constant's plus infinity has overflowed already, when it was converted.
      const Summary stored = summarize(constant->tensor().as(DType::fp32).view());
      all.has_infinity |= stored.has_infinity && !stored.has_plus_infinity;
      if (stored.has_plus_infinity) all.high = INFINITY;
    }
  });
  return all;
}

void BadValueLog::record(ValueHistory& history, Fault::Kind kind, double input,
                         std::string message) {
  if (!first_fault_) first_fault_ = kind;
  if (!history.fault) history.fault = {kind, {input, sample_}, std::move(message)};
}

bool BadValueLog::record_bad_index(const Error& error) {
  if (!error.message().starts_with("the index ")) return false;
  const auto model = std::find_if(models_.begin(), models_.end(), [&](const ir::Model& each) {
    return models_.size() == 1 || each.path == error.place().file;
  });
  if (model == models_.end()) return false;
  bool found = false;
  ir::for_each_function(*model, [&](const std::string&, const ir::Function& function) {
    if (!error.place().function.empty() && error.place().function != function.name) return;
    Watched& watched = functions_.at(&function);
    ir::for_each_op(function.body, [&](const ir::Operation& op) {
      if (found || !op.find("indices") || ir::describe(function, op) != error.place().op) return;
      found = true;
      const Latest& indices = watched.latest[op.input("indices")];
      if (indices.spoiled) return;
      record(watched.history[op.outputs[0]], Fault::Kind::index, indices.peak(), error.message());
    });
  });
  return found;
}

BadValueSearch::BadValueSearch(const ir::Model& model, const runtime::SessionOptions& options)
    : BadValueLog({&model, 1}), runner_(model, options, watch) {}

BadValueSearch::Outcome BadValueSearch::run(const Sample& sample, const ProgressCallback& callback,
                                            const Progress& progress) {
  Outcome outcome;
  outcome.first_fault =
      follow(sample.name, [&] { outcome.outputs = runner_.run(sample, this, callback, progress); });
  return outcome;
}

}  // namespace russet::analysis
