#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "base/function_ref.h"
#include "base/mapped_file.h"
#include "russet/error.h"

// Every file system call of the cache, so that a test can inject an error or a crash at any of
// them.
// No function follows a symlink at the end of a path, or waits for a lock. Another process may
// remove anything that is not locked, so list(), total_size() and remove_tree() accept a missing
// path.

namespace russet::cache::disk {

/// Called before each system call, with its name. A result other than 0 is the errno that the call
/// fails with, instead of being made.
using Interceptor = int (*)(std::string_view call, const std::string& path);
void intercept(Interceptor interceptor);

/// The Error for a full disk or a spent quota.
class Full : public Error {
 public:
  explicit Full(const Error& error) : Error(error) {}
};

struct Status {
  enum class Kind { file, folder, other };
  Kind kind;
  int64_t size;
  /// Nanoseconds since 1970.
  int64_t modified;
  /// It belongs to this user, and nobody else may use it.
  bool is_private;
};
std::optional<Status> status(const std::string& path);

/// Sorted.
std::vector<std::string> list(const std::string& folder);
/// The bytes of all the files at or under `path`.
int64_t total_size(const std::string& path);

/// Makes a private folder and any missing parents.
void make_folders(const std::string& path);
void write(const std::string& path, std::span<const std::span<const std::byte>> parts);
/// Passes a file's contents to `consume`, in chunks whose sizes depend on its length alone.
void read(const std::string& path, FunctionRef<void(std::string_view)> consume);
std::unique_ptr<const MappedFile> map(const std::string& path);
/// Calls fsync(), so that a file, or the names in a folder, survive a loss of power.
void flush(const std::string& path);
/// False if `to` is a folder that is not empty.
bool rename(const std::string& from, const std::string& to);
void remove_tree(const std::string& path);

enum class Lock { shared, exclusive };
/// Holds a lock on the folder until it is closed or the process ends, wherever the folder moves.
/// The result is not open if there is no such folder, or another lock conflicts.
Descriptor try_lock(const std::string& folder, Lock lock);
/// Whether `path` still refers to the folder that was opened.
bool is_same_folder(const std::string& path, const Descriptor& folder);
/// Sets the time of modification to now, if the disk allows.
void touch(const std::string& path);

}  // namespace russet::cache::disk
