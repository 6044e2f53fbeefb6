#pragma once

#include <optional>
#include <string>

#include "ir/model.h"
#include "russet/progress.h"
#include "russet/samples.h"

namespace russet {

/// The model as a package will hold it, with each stage that was lowered an ML Program.
ir::Model as_written(const ir::Model& model);

/// Throws unless `output` names an .mlpackage that is apart from the model and from the samples,
/// which may be null.
void check_package_output(const std::string& output, const std::string& model,
                          const SampleSource* samples);

/// How every command writes a model: as formats::write_package() does, but it reads the result
/// back, and throws if that would fail on a device in a way that the file at `model.path` would
/// not.
void write_checked_package(ir::Model model, const std::string& folder,
                           const ProgressCallback& progress);

/// As the function of this name that takes a path, for a model that has been read.
std::optional<std::string> load_warning(const ir::Model& model);

}  // namespace russet
