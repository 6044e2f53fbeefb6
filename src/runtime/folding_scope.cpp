#include "runtime/folding_scope.h"

#include <algorithm>
#include <map>
#include <memory>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/limits.h"
#include "ops/registry.h"
#include "runtime/plan.h"
#include "runtime/segments.h"

namespace russet::runtime {
namespace {

constexpr int64_t kLargestKept = 4096;  // Elements.

/// An empty axis counts as 1, since bindings make tables and loops as long as the others.
void check_size(const Shape& shape) {
  require(shape.is_fixed(), "the shape {} has an unknown or negative size", shape);
  int64_t bytes = sizeof(float);
  for (const int64_t size : shape) bytes = checked_mul(bytes, std::max<int64_t>(size, 1));
  check_limit(Limit::tensor_bytes, bytes, "bytes are in one tensor");
}

}  // namespace

FoldingScope::FoldingScope(const ir::Function& function, const ir::UseDef& uses,
                           Precision precision, backend::Backend& backend)
    : Scope(function), uses_(uses), precision_(precision), backend_(backend) {
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    bool constant = ops::definition_of(op.type, function.opset).effect == ops::Effect::pure;
    if (!constant) return;
    ir::for_each_use(op, [&](ir::ValueId id) { constant = constant && is_constant(id); });
    if (!constant) return;
    try {
      add_op(op);
    } catch (const Error&) {
      // A branch may be sound only when it is taken. Planning it then raises the error again.
      const std::vector<ir::Operation>& always_run = function.body.operations;
      if (std::any_of(always_run.begin(), always_run.end(),
                      [&](const ir::Operation& each) { return &each == &op; })) {
        throw;
      }
    }
  });
}

FoldingScope::FoldingScope(const FoldingScope* constants)
    : Scope(constants->function()),
      constants_(constants),
      uses_(constants->uses_),
      precision_(constants->precision_),
      backend_(constants->backend_) {}

void FoldingScope::add_input(ir::ValueId id, const Shape& shape) {
  check_size(shape);
  entries_[id] = {shape};
}

void FoldingScope::pin(ir::ValueId id, const Tensor& contents) {
  entries_[id] = {contents.shape(), true};
  contents_[id] = contents;
}

bool FoldingScope::add_op(const ir::Operation& op) {
  Heartbeat::beat();
  const bool known = is_foldable(*this, op, [&](ir::ValueId id) { return is_known(id); });
  at_place({.op = ir::describe(function(), op)}, [&] {
    const ops::Call call(*this, op);
    const ops::Types types = call.definition().rule(call);
    require(types.size() == op.outputs.size(), "the op gives {} outputs, but {} are declared",
            types.size(), op.outputs.size());
    for (size_t i = 0; i < types.size(); ++i) {
      const DType declared = function()[op.outputs[i]].type.dtype;
      require(declared != DType::string && is_float(declared) == is_float(types[i].dtype),
              "the op gives {}, but {} is declared", types[i].dtype, declared);
      check_size(types[i].shape);
      entries_[op.outputs[i]] = {types[i].shape, known, entries_.size()};
    }
  });
  return known;
}

ops::TensorType FoldingScope::type(ir::ValueId id) const {
  const Entry* entry = find(id);
  if (entry != nullptr) return {function()[id].type.dtype, entry->shape};
  return constants_ != nullptr ? constants_->type(id) : Scope::type(id);
}

bool FoldingScope::is_known(ir::ValueId id) const {
  const Entry* entry = find(id);
  return entry != nullptr ? entry->known : is_constant(id);
}

bool FoldingScope::is_constant(ir::ValueId id) const {
  if (constants_ != nullptr) return constants_->is_constant(id);
  return Scope::is_constant(id) || entries_.contains(id);
}

Tensor FoldingScope::value(ir::ValueId id) const {
  const Entry* entry = find(id);
  if (entry == nullptr || !entry->known) {
    return constants_ != nullptr ? constants_->value(id) : Scope::value(id);
  }
  const std::vector<const ir::Operation*> makers = ops_that_make(id);
  for (const ir::Operation* op : makers) {
    at_place({.op = ir::describe(function(), *op)}, [&] { fold(*op); });
  }
  Tensor result = contents_.at(id);
  for (const ir::Operation* op : makers) {
    for (const ir::ValueId output : op->outputs) {
      if (shape(output).count() > kLargestKept) contents_.erase(output);
    }
  }
  return result;
}

const FoldingScope::Entry* FoldingScope::find(ir::ValueId id) const {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

std::vector<const ir::Operation*> FoldingScope::ops_that_make(ir::ValueId id) const {
  std::map<size_t, const ir::Operation*> by_position;
  std::vector<ir::ValueId> pending = {id};
  while (!pending.empty()) {
    const ir::ValueId next = pending.back();
    pending.pop_back();
    const Entry* entry = find(next);
    if (entry == nullptr || !entry->known || contents_.contains(next)) continue;
    const ir::Operation* op = uses_.producer(next);
    if (!by_position.emplace(find(op->outputs.front())->position, op).second) continue;
    ir::for_each_use(*op, [&](ir::ValueId input) { pending.push_back(input); });
  }
  std::vector<const ir::Operation*> makers;
  makers.reserve(by_position.size());
  for (const auto& [position, op] : by_position) makers.push_back(op);
  return makers;
}

void FoldingScope::fold(const ir::Operation& op) const {
  // A compiler of its own, so that what it prepares for this one run is not kept.
  const Plan plan(*backend_.make_compiler({*this, uses_, precision_}), *this,
                  {.ops = {&op}, .outputs = op.outputs});

  std::map<ir::ValueId, std::shared_ptr<Slot>> results;
  for (const ir::ValueId id : op.outputs) results[id] = std::make_shared<Slot>(backend_);
  Buffer scratch(backend_);
  plan.run(scratch, [&](ir::ValueId id) -> Slot& { return *results[id]; },
           {[](ir::ValueId, const TensorView&) {}, [](ir::ValueId, const backend::Summary&) {},
            [] { return uint64_t{0}; }});
  for (const auto& [id, slot] : results) {
    contents_[id] =
        Tensor(backend::compute_dtype(type(id).dtype), slot->shape(), slot->data(), slot);
  }
}

}  // namespace russet::runtime
