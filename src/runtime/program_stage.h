#pragma once

#include <vector>

#include "runtime/executor.h"
#include "runtime/features.h"
#include "runtime/lender.h"
#include "runtime/runnable_function.h"
#include "runtime/stage.h"

namespace russet::runtime {

/// One function of an ML Program, joined to its interface.
class ProgramStage final : public Stage {
 public:
  ProgramStage(const ir::Function& function, const Interface& interface, const StageSetup& setup);

  Features run(const Features& inputs, const RunContext& context) const override;
  void run_into(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                const RunContext& context) const override;

 private:
  InputTarget target_of(size_t input, Workspace& workspace) const;
  /// Runs the function on the loaded inputs and the context's states.
  void execute(Workspace& workspace, const RunContext& context) const;

  TensorView view_of(ir::ValueId id, const Workspace& workspace) const;
  Feature output_feature(size_t output, const Workspace& workspace) const;

  const Precision precision_;
  const RunnableFunction runnable_;
  const ir::Function& function_;
  /// In the order of the interface.
  const std::vector<ir::ValueId> inputs_;
  const std::vector<ir::ValueId> outputs_;
  const std::vector<ir::ValueId> states_;
  const Executor executor_;
  mutable Lender<Workspace> workspaces_;
};

}  // namespace russet::runtime
