#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace russet {

/// A file or folder that appears whole or not at all. It is built in a hidden, locked folder beside
/// its destination, which goes when this object does. Such folders that dead processes left there
/// are removed first.
class StagedOutput {
 public:
  enum class Kind { file, folder };

  /// Throws at once if the destination exists and `replace` is false, or if its folder cannot be
  /// written, so that no work is wasted.
  /// A folder replaces only a package, or one that holds nothing but `own_names`.
  StagedOutput(const std::string& destination, Kind kind, bool replace,
               std::vector<std::string> own_names = {});
  ~StagedOutput();

  /// Where to write: an empty folder, or a file that does not exist yet.
  const std::string& path() const;

  /// Flushes what was written to disk, and moves it to the destination in one step.
  void publish();

 private:
  friend class StagedFolders;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Folders for one parent, of which none appears until all are written. However many there are, it
/// holds one descriptor.
class StagedFolders {
 public:
  StagedFolders(std::string parent, bool replace) : parent_(std::move(parent)), replace_(replace) {}

  /// Returns an empty folder to fill. Throws as StagedOutput does.
  std::string add(const std::string& name);
  void publish();

 private:
  std::string parent_;
  bool replace_;
  /// Holds them all, and is never published itself.
  std::optional<StagedOutput> holder_;
  std::vector<std::string> names_;
};

/// Throws if writing `output` would change `input`: if they are the same, or one holds the other.
void check_output_is_apart(const std::string& output, const std::string& input);

}  // namespace russet
