#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "language/roles.h"

namespace russet::language {

/// Which ordinary models make up a language model, and what their files do not say.
struct Layout {
  /// The YAML file that says all this, or else the one model.
  std::string file;
  /// The models' paths, in the order in which they run.
  std::vector<std::string> parts;
  NamedRoles roles;
  /// Whether parts that declare a state of one name mean the same memory.
  bool shares_states = false;

  // These are 0 or empty unless the file gives them.
  int64_t context = 0;
  int64_t sliding_window = 0;
  std::string tokenizer;
  std::vector<int32_t> end_tokens;
};

/// Whether `path` is a YAML file, or a folder with a russet.yaml or a meta.yaml.
bool names_parts(const std::string& path);

/// Reads such a file or folder, and checks that the parts are there. Any other path is one model,
/// or a folder that holds one.
Layout read_layout(const std::string& path);

}  // namespace russet::language
