#pragma once

#include <memory>
#include <span>

#include "ir/model.h"
#include "runtime/run_context.h"
#include "runtime/session_options.h"
#include "russet/model.h"

namespace russet::runtime {

/// Runs one function of a model of any kind, from features to features. See russet::Model for the
/// conventions. Several threads may use one at once.
class Session {
 public:
  /// `model` must outlive the session, unchanged. Throws for what cannot run, naming all such ops.
  Session(const ir::Model& model, const SessionOptions& options, const Watch& watch = {});
  ~Session();

  const Interface& interface() const;
  /// Zeros. Empty for a stateless model.
  States make_states() const;

  Features run(const Features& inputs, const RunContext& context = {}) const;
  /// The rows go through in parts, so that what passes between stages takes bounded memory.
  Batch run_batch(const Batch& inputs, const RunContext& context = {}) const;
  void run(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
           const RunContext& context = {}) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace russet::runtime
