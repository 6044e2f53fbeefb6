#include "base/scratch_file.h"

#include <fcntl.h>

#include <cstdlib>
#include <utility>

#include "base/descriptor.h"
#include "base/fail.h"

namespace russet {

ScratchFile::ScratchFile(std::string folder)
    : folder_(std::move(folder)), file_(nullptr, std::fclose) {
  std::string path = folder_ + "/.russet-scratch-XXXXXX";
  Descriptor opened(::mkostemp(path.data(), O_CLOEXEC));
  if (opened.is_open() && ::unlink(path.c_str()) == 0) file_.reset(::fdopen(opened.get(), "w+b"));
  if (!file_) fail_errno("write", folder_);
  opened.release();
}

int64_t ScratchFile::append(std::span<const std::byte> bytes) {
  if (::fseeko(file_.get(), size_, SEEK_SET) != 0 ||
      std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
      std::fflush(file_.get()) != 0) {
    fail_errno("write", folder_);
  }
  return std::exchange(size_, size_ + std::ssize(bytes));
}

void ScratchFile::read(int64_t offset, std::span<std::byte> bytes) {
  if (::fseeko(file_.get(), offset, SEEK_SET) != 0 ||
      std::fread(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
    fail_errno("read", folder_);
  }
}

}  // namespace russet
