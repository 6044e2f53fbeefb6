#pragma once

#include <vector>

#include "ir/model.h"
#include "russet/model.h"
#include "russet/progress.h"

namespace russet::api {

/// Throws unless the model has an ML Program, and the function if one is named. `action` is a verb,
/// for the message.
ir::Model read_program(const std::string& path, const std::string& function,
                       std::string_view action, const ProgressCallback& progress);

/// Reads a model, with the stages and the custom functions that the options give it.
ir::Model read_to_run(const std::string& path, const ModelOptions& options,
                      const ProgressCallback& progress);

/// Throws if writing `output` would change one of `inputs`, of which the empty ones are passed
/// over.
void check_apart_from(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace russet::api
