#pragma once

#include <map>
#include <memory>
#include <vector>

#include "backend/caching.h"
#include "backend/executable.h"
#include "ir/use_def.h"
#include "ops/scope.h"
#include "russet/model.h"

namespace russet::backend {

/// Ops that run together. Each value that they read is an input, is made by one of them, or is
/// known to the scope.
struct Subgraph {
  std::vector<const ir::Operation*> ops;
  std::vector<ir::ValueId> inputs;
  std::vector<ir::ValueId> outputs;
  /// Are shown to Hooks::observe, and so are never fused away.
  std::vector<ir::ValueId> observed;
  /// Observed values that may be shown to Hooks::observe_summary instead.
  std::map<ir::ValueId, SummaryRequest> summaries;
  /// Inputs that nothing reads afterwards, so that an output may take over their memory.
  std::vector<ir::ValueId> dying;
  /// Guesses, which let one executable serve a cache of any length. The scope's shapes of
  /// `loose_inputs` and its contents of `guessed` are only examples, and so is whatever follows
  /// from them. A run throws WrongGuess if it relies on one that does not hold.
  std::vector<ir::ValueId> loose_inputs;
  std::vector<ir::ValueId> guessed;
  /// Is called between ops, since packing a large model's weights takes seconds. May be null.
  const ProgressCallback* progress = nullptr;
};

/// What it refers to must outlive the compiler.
struct CompilerOptions {
  /// Knows the function's constants.
  const ops::Scope& constants;
  const ir::UseDef& uses;
  Precision precision;
  /// May be null.
  const Caching* caching = nullptr;
};

/// Compiles subgraphs of one function. What it derives from constants, such as packed weights, is
/// shared by all its executables. One thread may use it at a time, except for has_unsaved_work().
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// `scope` fixes every shape.
  virtual std::unique_ptr<Executable> compile(const ops::Scope& scope,
                                              const Subgraph& subgraph) = 0;

  /// Whether save() would write to the cache.
  virtual bool has_unsaved_work() const = 0;
  virtual void save() = 0;
};

}  // namespace russet::backend
