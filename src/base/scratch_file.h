#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>

namespace russet {

/// Room on disk for what memory need not hold. It has no name, so it goes with this object or with
/// the process, however that ends. It is for one thread at a time.
class ScratchFile {
 public:
  /// It lies on the file system of `folder`, which errors name.
  explicit ScratchFile(std::string folder);

  /// Returns the offset of the bytes.
  int64_t append(std::span<const std::byte> bytes);
  void read(int64_t offset, std::span<std::byte> bytes);

 private:
  std::string folder_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  int64_t size_ = 0;
};

}  // namespace russet
