#pragma once

#include <memory>
#include <span>

#include "ir/model.h"
#include "runtime/features.h"
#include "runtime/run_context.h"
#include "runtime/session_options.h"
#include "russet/model.h"

namespace russet::runtime {

/// What the stages of one session have in common.
struct StageSetup {
  const SessionOptions& options;
  const Watch& watch;
};

/// A model of one kind, ready to run: the whole of a session, or a part of a pipeline.
class Stage {
 public:
  virtual ~Stage() = default;

  /// Features that the stage does not take are ignored.
  virtual Features run(const Features& inputs, const RunContext& context) const = 0;
  /// Unless it is overridden, this goes by way of features, and so allocates.
  virtual void run_into(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                        const RunContext& context) const;

  /// Unless it is overridden, this runs each row in turn. There is at least one.
  virtual Batch run_batch(const Batch& inputs, int64_t rows, const RunContext& context) const;

  const FeatureIndex& input_names() const { return input_names_; }
  const FeatureIndex& output_names() const { return output_names_; }

 protected:
  Stage(const Interface& interface, backend::Backend& backend)
      : interface_(interface),
        backend_(backend),
        input_names_(interface.inputs, "input"),
        output_names_(interface.outputs, "output") {}

  const Interface& interface_;
  backend::Backend& backend_;
  const FeatureIndex input_names_;
  const FeatureIndex output_names_;
};

/// Throws for a kind of model that Russet cannot run.
std::unique_ptr<Stage> make_stage(const ir::Model& model, const Interface& interface,
                                  const StageSetup& setup);

}  // namespace russet::runtime
