#pragma once

#include <string>
#include <vector>

#include "formats/model_folder.h"
#include "formats/weight_file.h"
#include "ir/model.h"

namespace russet::formats {

/// Reads a model of any format that Russet knows. Weights are mapped, not copied, and the mapping
/// lasts as long as any constant that points into it. Of an ExecuTorch program it reads one method,
/// which `function` chooses. `progress` reports the unpacking of a zipped model.
ir::Model read_model(const std::string& path, const std::string& function = {},
                     const ProgressCallback& progress = {});

/// Every Core ML model in a file: one, or the partitions of an ExecuTorch program.
struct Contents {
  struct Part {
    /// The partition's name, or empty.
    std::string name;
    ir::Model model;
  };
  std::vector<Part> parts;
  BlobOrigins origins;

  // Only an ExecuTorch program has these.
  std::string default_method;
  /// Such as "forward: aten::sin.out".
  std::vector<std::string> not_delegated;

  bool is_executorch() const { return !parts[0].name.empty(); }
};
Contents read_contents(const std::string& path, const ProgressCallback& progress = {});

/// Reads an .mlpackage or an .mlmodelc. `origins` may be null.
ir::Model read_folder(const ModelFolder& folder, const std::string& path, BlobOrigins* origins);

}  // namespace russet::formats
