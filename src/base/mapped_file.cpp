#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/descriptor.h"
#include "base/fail.h"
#include "base/platform.h"

namespace russet {

MappedFile::MappedFile(const std::string& path) : path_(path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.is_open() || ::fstat(file.get(), &status_) != 0) fail_errno("open", path);
  if (!S_ISREG(status_.st_mode)) {
    throw Error(ErrorCode::bad_argument, "this is not a regular file", {.file = path});
  }
  size_ = static_cast<size_t>(status_.st_size);
  if (size_ == 0) return;
  data_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (data_ == MAP_FAILED) fail_errno("map", path);
}

MappedFile::~MappedFile() {
  if (size_ > 0) ::munmap(data_, size_);
}

void MappedFile::check_unchanged() const {
  // By its path, since a descriptor for each file would limit how many models a process can hold.
  struct stat now = {};
  if (::stat(path_.c_str(), &now) != 0 || now.st_dev != status_.st_dev ||
      now.st_ino != status_.st_ino)
    return;
  if (now.st_size == status_.st_size && modified_at(now) == modified_at(status_)) return;
  throw Error(ErrorCode::bad_model, "this file was overwritten while it was in use; load it again",
              {.file = path_});
}

std::shared_ptr<const MappedFile> MappedFiles::map(const std::string& path) const {
  auto file = std::make_shared<const MappedFile>(path);
  files_->push_back(file);
  return file;
}

void MappedFiles::check_unchanged() const {
  for (const std::weak_ptr<const MappedFile>& each : *files_) {
    if (const auto file = each.lock()) file->check_unchanged();
  }
}

}  // namespace russet
