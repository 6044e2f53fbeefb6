#pragma once

#include "language/model.h"
#include "russet/bench.h"

namespace russet::tasks {

/// Times prompts of made-up tokens, each from an empty state, and the tokens that follow one by
/// one. Only a prompt's last token gives logits. Fills in all of the report but the load and the
/// memory.
void time_generation(const language::Model& model, const BenchOptions& options,
                     BenchReport& report);

}  // namespace russet::tasks
