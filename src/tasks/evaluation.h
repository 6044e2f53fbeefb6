#pragma once

#include "ir/model.h"
#include "runtime/session_options.h"
#include "russet/evaluate.h"

namespace russet::tasks {

/// Runs one function of the model on the samples, and scores its answers against the labels.
TaskReport evaluate_task(const ir::Model& model, const runtime::SessionOptions& session,
                         SampleSource& samples, const EvaluateOptions& options);

}  // namespace russet::tasks
