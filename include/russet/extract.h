#pragma once

#include <string>
#include <vector>

#include "russet/fields.h"
#include "russet/progress.h"

namespace russet {

struct ExtractOptions {
  /// Replaces packages of the same names.
  bool force = false;
  ProgressCallback progress;

  RUSSET_FIELDS(force, progress)
};

struct ExtractedPartition {
  /// The method's name, with a number if it runs more than this partition: "forward.2".
  std::string name;
  /// The .mlpackage or .mlmodelc that was written. Methods that share weights share one.
  std::string path;
  /// The partition's function in a shared model; otherwise empty.
  std::string function;
};

/// Copies each Core ML model out of an ExecuTorch program into `folder`, which is made if need be.
/// None appears until all are written.
std::vector<ExtractedPartition> extract(const std::string& program, const std::string& folder,
                                        const ExtractOptions& options = {});

}  // namespace russet
