#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "backend/compiler.h"
#include "cpu/schedule.h"
#include "ir/use_def.h"
#include "ops/scope.h"
#include "russet/model.h"

namespace russet::cpu {

/// Keeps what is derived from constants beyond the life of a process.
class WeightStore {
 public:
  virtual ~WeightStore() = default;
  /// The tensor that was kept for these sources and this form, or else what `make` gives.
  virtual Tensor fetch(const std::vector<ir::ValueId>& sources, const std::string& form,
                       FunctionRef<Tensor()> make) = 0;
};

/// What bindings have derived from a function's constants, by sources and form.
struct PreparedWeights {
  std::map<std::pair<std::vector<ir::ValueId>, std::string>, std::shared_ptr<const std::byte>>
      tensors;
  /// May be null.
  WeightStore* store = nullptr;
};

/// Names the instruction set that kernels use here, on which prepared weights may depend.
std::string instruction_set();

struct LoweringOptions {
  const ir::UseDef& uses;
  Precision precision;
  int threads;
};

/// Calls each op's binding, and joins their work with the conversions that it needs.
Schedule lower(const ops::Scope& scope, const backend::Subgraph& subgraph,
               const LoweringOptions& options, PreparedWeights& weights);

}  // namespace russet::cpu
