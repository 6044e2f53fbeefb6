#include "cache/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <ctime>

#include "base/fail.h"
#include "base/paths.h"
#include "base/platform.h"

namespace russet::cache::disk {
namespace {

constexpr size_t kReadChunk = size_t{96} << 10U;  // It stays in the processor's cache.
constexpr size_t kLargestWrite = size_t{1} << 30U;

std::atomic<Interceptor> current_interceptor = nullptr;

/// Whether the call may be made. If not, errno says why.
bool allowed(std::string_view name, const std::string& path) {
  const Interceptor interceptor = current_interceptor;
  errno = interceptor != nullptr ? interceptor(name, path) : 0;
  return errno == 0;
}

/// Makes a call that returns -1 for failure.
int64_t call(std::string_view name, const std::string& path, FunctionRef<int64_t()> system_call) {
  if (!allowed(name, path)) return -1;
  for (;;) {
    const int64_t result = system_call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

[[noreturn]] void fail_to(std::string_view action, const std::string& path) {
  const bool full = errno == ENOSPC || errno == EDQUOT;
  try {
    fail_errno(action, path);
  } catch (const Error& error) {
    if (full) throw Full(error);
    throw;
  }
}

Descriptor open(const std::string& path, int flags) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  flags |= O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  const auto open_it = [&] { return ::open(path.c_str(), flags, 0600); };
  return Descriptor(static_cast<int>(call("open", path, open_it)));
}

std::optional<struct stat> lstat(const std::string& path) {
  struct stat found = {};
  if (call("lstat", path, [&] { return ::lstat(path.c_str(), &found); }) == 0) return found;
  if (errno != ENOENT) fail_to("open", path);
  return std::nullopt;
}

}  // namespace

void intercept(Interceptor interceptor) { current_interceptor = interceptor; }

std::optional<Status> status(const std::string& path) {
  const auto found = lstat(path);
  if (!found) return std::nullopt;
  Status::Kind kind = Status::Kind::other;
  if (S_ISREG(found->st_mode)) kind = Status::Kind::file;
  if (S_ISDIR(found->st_mode)) kind = Status::Kind::folder;
  return Status{kind, found->st_size, modified_at(*found),
                found->st_uid == ::geteuid() && (found->st_mode & (S_IRWXG | S_IRWXO)) == 0};
}

std::vector<std::string> list(const std::string& folder) {
  Descriptor opened = open(folder, O_RDONLY | O_DIRECTORY);
  if (!opened.is_open() && errno == ENOENT) return {};
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(
      opened.is_open() ? ::fdopendir(opened.get()) : nullptr, ::closedir);
  if (!stream) fail_to("list", folder);
  opened.release();

  std::vector<std::string> names;
  while (const dirent* entry = allowed("readdir", folder) ? ::readdir(stream.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0 && errno != ENOENT) fail_to("list", folder);
  std::sort(names.begin(), names.end());
  return names;
}

int64_t total_size(const std::string& path) {
  const std::optional<Status> found = status(path);
  if (!found) return 0;
  if (found->kind != Status::Kind::folder) return found->size;
  int64_t total = 0;
  for (const std::string& name : list(path)) total += total_size(fmt::format("{}/{}", path, name));
  return total;
}

void make_folders(const std::string& path) {
  const auto made = [&] {
    return call("mkdir", path, [&] { return ::mkdir(path.c_str(), 0700); }) == 0 || errno == EEXIST;
  };
  if (made()) return;
  if (errno != ENOENT || parent_of(path) == path) fail_to("create", path);
  make_folders(parent_of(path));
  if (!made()) fail_to("create", path);
}

void write(const std::string& path, std::span<const std::span<const std::byte>> parts) {
  const Descriptor file = open(path, O_WRONLY | O_CREAT | O_EXCL);
  if (!file.is_open()) fail_to("create", path);
  for (std::span<const std::byte> rest : parts) {
    while (!rest.empty()) {
      const int64_t written = call("write", path, [&] {
        return ::write(file.get(), rest.data(), std::min(rest.size(), kLargestWrite));
      });
      if (written < 0) fail_to("write", path);
      rest = rest.subspan(written);
    }
  }
}

void read(const std::string& path, FunctionRef<void(std::string_view)> consume) {
  const Descriptor file = open(path, O_RDONLY);
  if (!file.is_open()) fail_to("open", path);
  std::string chunk(kReadChunk, '\0');
  for (size_t filled = 0;;) {
    const int64_t count = call(
        "read", path, [&] { return ::read(file.get(), &chunk[filled], chunk.size() - filled); });
    if (count < 0) fail_to("read", path);
    filled += count;
    if (count == 0) return consume({chunk.data(), filled});
    if (filled == chunk.size()) consume({chunk.data(), std::exchange(filled, 0)});
  }
}

std::unique_ptr<const MappedFile> map(const std::string& path) {
  if (!allowed("mmap", path)) fail_to("map", path);
  return std::make_unique<const MappedFile>(path);
}

void flush(const std::string& path) {
  const Descriptor file = open(path, O_RDONLY);
  if (!file.is_open()) fail_to("open", path);
  if (call("fsync", path, [&] { return flush_to_disk(file.get()); }) != 0) fail_to("write", path);
}

bool rename(const std::string& from, const std::string& to) {
  if (call("rename", from, [&] { return std::rename(from.c_str(), to.c_str()); }) == 0) return true;
  if (errno != ENOTEMPTY && errno != EEXIST) fail_to("create", to);
  return false;
}

void remove_tree(const std::string& path) {
  const auto found = lstat(path);
  if (!found) return;
  if (S_ISDIR(found->st_mode)) {
    // A builder may have left a folder read-only. If this fails, so does what follows.
    if ((found->st_mode & S_IRWXU) != S_IRWXU) {
      call("chmod", path, [&] { return ::chmod(path.c_str(), 0700); });
    }
    for (const std::string& name : list(path)) remove_tree(fmt::format("{}/{}", path, name));
  }
  if (call("remove", path, [&] { return std::remove(path.c_str()); }) != 0 && errno != ENOENT) {
    fail_to("remove", path);
  }
}

Descriptor try_lock(const std::string& folder, Lock lock) {
  Descriptor opened = open(folder, O_RDONLY | O_DIRECTORY);
  if (!opened.is_open()) {
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) fail_to("open", folder);
    return Descriptor();
  }
  const int operation = (lock == Lock::shared ? LOCK_SH : LOCK_EX) | LOCK_NB;
  if (call("flock", folder, [&] { return ::flock(opened.get(), operation); }) != 0) {
    if (errno != EWOULDBLOCK) fail_to("lock", folder);
    return Descriptor();
  }
  // The folder may have been moved, and another put in its place, before the lock was granted.
  return is_same_folder(folder, opened) ? std::move(opened) : Descriptor();
}

bool is_same_folder(const std::string& path, const Descriptor& folder) {
  struct stat opened = {};
  if (call("fstat", path, [&] { return ::fstat(folder.get(), &opened); }) != 0) {
    fail_to("open", path);
  }
  const auto named = lstat(path);
  return named && named->st_dev == opened.st_dev && named->st_ino == opened.st_ino;
}

void touch(const std::string& path) {
  // The file system's own clock is too coarse to order uses that follow each other closely.
  timespec now = {};
  ::clock_gettime(CLOCK_REALTIME, &now);
  const timespec times[] = {now, now};
  call("utimensat", path,
       [&] { return ::utimensat(AT_FDCWD, path.c_str(), times, AT_SYMLINK_NOFOLLOW); });
}

}  // namespace russet::cache::disk
