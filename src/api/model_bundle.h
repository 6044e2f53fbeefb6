#pragma once

#include <string>
#include <vector>

#include "base/function_ref.h"
#include "language/model.h"

namespace russet::api {

/// The form of a rewritten model's output: one package, or a folder with a package for each part of
/// a language model and the small files that go with them, such as its tokenizer.
class ModelBundle {
 public:
  /// `source` was read from `path`. Throws if it cannot be written to an output of this name.
  ModelBundle(const language::Parts& source, const std::string& path, const std::string& output);

  /// All that a folder holds. Empty for a package.
  std::vector<std::string> names() const;
  /// What the same files take in the source.
  int64_t source_bytes() const;

  /// Fills an empty folder. `write_part` is given a part's index, and an empty folder for it.
  void write(const std::string& folder,
             FunctionRef<void(size_t, const std::string&)> write_part) const;
  language::Parts read(const std::string& folder) const;

 private:
  const language::Layout layout_;
  /// Empty if the output is a package.
  std::string source_folder_;
  std::vector<std::string> packages_;
  std::vector<std::string> side_files_;
};

}  // namespace russet::api
