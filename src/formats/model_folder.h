#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/mapped_file.h"

namespace russet::formats {

/// The contents of a file, and what keeps them in memory. They may lie at any alignment.
struct FileView {
  std::string_view text;
  std::shared_ptr<const void> owner;
};

/// A folder that is packed into another file: its files by path, and its folders without contents.
using PackedFiles = std::map<std::string, std::optional<FileView>>;

/// The folder that holds a model's files. A path that comes from the model cannot lead out of it,
/// except by the links from a Hugging Face snapshot to its repository's blobs.
class ModelFolder {
 public:
  /// The files that it opens are added to `mapped`.
  explicit ModelFolder(const std::string& path, MappedFiles mapped = {});
  explicit ModelFolder(std::shared_ptr<const PackedFiles> files) : packed_(std::move(files)) {}

  bool has(const std::string& relative) const;
  /// Also throws for a Git LFS pointer.
  FileView open(const std::string& relative) const;
  /// The names in a folder, or nothing for a file. Throws for a link to a folder, which could form
  /// a cycle.
  std::optional<std::vector<std::string>> list(const std::string& relative) const;

 private:
  /// The real path of something inside a folder on disk. Throws if it lies elsewhere.
  std::string resolve(const std::string& relative) const;
  void check_present(const std::string& relative) const;

  std::string root_;
  /// Empty unless the root lies in a snapshot.
  std::string blobs_;
  MappedFiles mapped_;
  std::shared_ptr<const PackedFiles> packed_;
};

/// Throws unless a path that a model holds stays inside it, going by its text alone.
void check_stays_inside(const std::string& relative);

/// Maps a file, which may be given by a link.
FileView map_file(const std::string& path, const MappedFiles& mapped = {});

/// Throws if `contents` are the pointer that Git LFS leaves in place of the file `name`.
void refuse_lfs_pointer(std::string_view contents, std::string_view name);

}  // namespace russet::formats
