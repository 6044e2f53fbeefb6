#include "runtime/function_runner.h"

#include <utility>

#include "runtime/state_access.h"

namespace russet::runtime {

Tensor keep_value(const TensorView& value, DType declared, const SessionOptions& options) {
  Tensor kept(backend::state_dtype(declared, options.precision), value.shape);
  options.backend->copy(value, kept.mutable_view());
  return kept;
}

FunctionRunner::FunctionRunner(ir::Function function, const SessionOptions& options)
    : function_(std::move(function)),
      options_(options),
      executor_(function_, function_, {}, options_),
      workspace_(*options.backend, function_.values.size()),
      journal_(*options.backend) {
  for (const ir::ValueId id : states_of(function_)) {
    const ir::Type& type = function_[id].type;
    const Tensor zeros(backend::state_dtype(type.dtype, options.precision), type.shape);
    states_.edit().emplace(std::to_string(id), zeros);
    workspace_.slots[id].borrow(zeros.bytes().data(), type.shape);
  }
  journal_.use_mirrors(&states_.mirrors());
}

std::vector<Tensor> FunctionRunner::run(FunctionRef<const Tensor&(size_t)> input) {
  for (size_t i = 0; i < function_.body.inputs.size(); ++i) {
    const ir::ValueId id = function_.body.inputs[i];
    const ir::Type& type = function_[id].type;
    if (type.kind == ir::TypeKind::state) continue;
    const Tensor& given = input(i);
    void* data = workspace_.slots[id].resize(given.shape());
    options_.backend->copy(
        given.view(),
        MutableTensorView::row_major(data, backend::compute_dtype(type.dtype), given.shape()));
  }
  executor_.run(workspace_, {.journal = &journal_});
  journal_.commit();

  std::vector<Tensor> outputs;
  for (const ir::ValueId id : function_.body.outputs) {
    const DType dtype = function_[id].type.dtype;
    outputs.push_back(keep_value(workspace_.slots[id].view(dtype), dtype, options_));
  }
  return outputs;
}

}  // namespace russet::runtime
