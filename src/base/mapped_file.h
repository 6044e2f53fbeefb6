#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace russet {

/// A regular file, mapped read-only. It may be renamed, replaced or removed meanwhile. If it is
/// overwritten in place, so are its bytes here.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return {static_cast<std::byte*>(data_), size_}; }
  std::string_view text() const { return {static_cast<char*>(data_), size_}; }

  /// Throws if the file has been overwritten in place, going by its size and its time of
  /// modification. A file that is no longer at its path passes. It allocates nothing unless it
  /// throws.
  void check_unchanged() const;

 private:
  std::string path_;
  struct stat status_ = {};
  void* data_ = nullptr;
  size_t size_ = 0;
};

/// The files that one thing was read from. Copies share the list, which keeps no file mapped.
class MappedFiles {
 public:
  std::shared_ptr<const MappedFile> map(const std::string& path) const;
  /// Checks those that are still mapped.
  void check_unchanged() const;

 private:
  using List = std::vector<std::weak_ptr<const MappedFile>>;
  std::shared_ptr<List> files_ = std::make_shared<List>();
};

}  // namespace russet
