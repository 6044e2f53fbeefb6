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

/// Throws now what write_checked_package() would throw after long work: that the model has a
/// violation which no pass removes.
void require_valid_when_written(const ir::Model& model);

/// What Core ML's validator rejects. Only a caller that reports them may inherit them.
enum class Violations { refuse, may_inherit };

/// How every command writes a model: as formats::write_package() does, but it reads the result
/// back, and throws if that has violations, or would fail on a device in a way that the file at
/// `model.path` would not.
void write_checked_package(ir::Model model, const std::string& folder,
                           const ProgressCallback& progress,
                           Violations violations = Violations::refuse);

/// Reads a package under the names that it had before it was written, to be run beside the
/// original.
ir::Model read_back(const std::string& folder, const Description& original);

/// As the function of this name that takes a path, for a model that has been read.
std::optional<std::string> load_warning(const ir::Model& model);

}  // namespace russet
