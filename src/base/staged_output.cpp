#include "base/staged_output.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "base/descriptor.h"
#include "base/fail.h"
#include "base/fork_safe_mutex.h"
#include "base/paths.h"
#include "base/platform.h"
#include "russet/internal/process.h"

// A staging folder holds one entry, the output. Its owner keeps a shared lock on it, which the
// kernel drops however the owner ends, so whoever gets an exclusive lock knows that it is stranded.

namespace russet {
namespace {

constexpr std::string_view kStagingPrefix = ".russet-staging-";
constexpr std::string_view kStagingSuffix = "XXXXXX";
constexpr const char* kOutputName = "output";
constexpr const char* kReplacedName = "replaced";

[[noreturn]] void refuse(const std::string& path, std::string message) {
  throw Error(ErrorCode::bad_argument, std::move(message), {.file = path});
}

Descriptor open_folder(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

/// A folder can be removed, or another put in its place, before a lock on it is granted.
bool still_names(const std::string& path, const Descriptor& folder) {
  struct stat named = {};
  struct stat opened = {};
  return ::lstat(path.c_str(), &named) == 0 && ::fstat(folder.get(), &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

bool holds_only(const std::string& folder, const std::vector<std::string>& allowed) {
  const std::vector<std::string> names = list_folder(folder);
  return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
    return std::find(allowed.begin(), allowed.end(), name) != allowed.end();
  });
}

void sweep(const std::string& parent) {
  for (const std::string& name : list_folder(parent)) {
    if (!name.starts_with(kStagingPrefix)) continue;
    if (name.size() != kStagingPrefix.size() + kStagingSuffix.size()) continue;
    const std::string path = fmt::format("{}/{}", parent, name);
    const Descriptor folder = open_folder(path);
    if (folder.is_open() && ::flock(folder.get(), LOCK_EX | LOCK_NB) == 0 &&
        still_names(path, folder) && holds_only(path, {kOutputName})) {
      remove_tree(path);
    }
  }
}

bool is_package_or_empty(const std::string& folder) {
  static const std::vector<std::string> parts = {"Manifest.json", "Data", ".DS_Store"};
  return list_folder(folder).empty() ||
         (holds_only(folder, parts) && kind_of(folder + "/Manifest.json") != PathKind::missing);
}

void flush(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open() || flush_to_disk(file.get()) != 0) fail_errno("write", path);
}

void flush_tree(const std::string& path) {
  if (kind_of(path) == PathKind::folder) {
    for (const std::string& name : list_folder(path)) flush_tree(fmt::format("{}/{}", path, name));
  }
  flush(path);
}

/// Swaps two paths, or renames one without overwriting. False if the file system cannot.
bool rename_in_one_step(const std::string& from, const std::string& to, bool swap) {
  const int status = rename_atomically(from, to, swap);
  if (status != 0 && errno != EINVAL && errno != ENOSYS && errno != ENOTSUP) {
    fail_errno("create", to);
  }
  return status == 0;
}

void rename_plainly(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_errno("create", to);
}

/// The staging folders in use, each with the process that made it.
struct LiveFolders {
  ForkSafeMutex mutex;
  std::map<std::string, pid_t> owners;
};

LiveFolders& live_folders() {
  static auto& folders = *new LiveFolders;  // Never destroyed, since outputs may outlive statics.
  return folders;
}

}  // namespace

struct StagedOutput::Impl {
  std::string destination;
  Kind kind = Kind::file;
  bool replace = false;
  std::vector<std::string> own_names;
  std::string staging;
  std::string output;
  Descriptor lock;

  ~Impl() {
    if (!lock.is_open()) return;
    remove_tree(output);
    ::rmdir(staging.c_str());
    const std::lock_guard guard(live_folders().mutex);
    live_folders().owners.erase(staging);
  }

  /// Whether there is something to replace. Throws if it may not be.
  bool check_destination() const {
    const PathKind found = kind_of(destination);
    if (found == PathKind::missing) return false;
    if (found == PathKind::link) refuse(destination, "this is a link, which is never replaced");
    if (kind == Kind::file && found != PathKind::file) {
      refuse(destination, "this already exists and is not a regular file, so it is never replaced");
    }
    if (kind == Kind::folder &&
        (found != PathKind::folder ||
         !(is_package_or_empty(destination) || holds_only(destination, own_names)))) {
      refuse(destination,
             fmt::format("this already exists and is not {}, so it is never replaced",
                         own_names.empty() ? "a package" : "a folder of the same files"));
    }
    if (!replace) refuse(destination, "this already exists; the force option replaces it");
    return true;
  }

  void make_staging(const std::string& parent) {
    // Another process may sweep the folder away before it is locked.
    while (!still_names(staging, lock)) {
      staging = fmt::format("{}/{}{}", parent, kStagingPrefix, kStagingSuffix);
      if (::mkdtemp(staging.data()) == nullptr) fail_errno("create", destination);
      lock = open_folder(staging);
      if (!lock.is_open() && errno != ENOENT) fail_errno("create", destination);
      // Any other failure means a file system without locks, where nobody sweeps either.
      while (::flock(lock.get(), LOCK_SH) != 0 && errno == EINTR) continue;
    }
    output = fmt::format("{}/{}", staging, kOutputName);
    const std::lock_guard guard(live_folders().mutex);
    live_folders().owners[staging] = ::getpid();
  }

  /// For file systems that cannot swap. Between the steps the old output has a name that neither
  /// the destructor nor a sweep removes.
  void replace_folder_in_two_steps(const std::string& from) const {
    const std::string aside = fmt::format("{}/{}", staging, kReplacedName);
    rename_plainly(destination, aside);
    try {
      rename_plainly(from, destination);
    } catch (const Error&) {
      rename_plainly(aside, destination);
      throw;
    }
    rename_plainly(aside, from);
  }

  /// Moves `from`, which is the output or lies in it, to the destination.
  void publish(const std::string& from) const {
    flush_tree(from);
    const bool exists = check_destination();
    if (!rename_in_one_step(from, destination, exists)) {
      if (exists && kind == Kind::folder) {
        replace_folder_in_two_steps(from);
      } else {
        rename_plainly(from, destination);
      }
    }
    flush(parent_of(destination));
  }
};

StagedOutput::StagedOutput(const std::string& destination, Kind kind, bool replace,
                           std::vector<std::string> own_names)
    : impl_(std::make_unique<Impl>()) {
  const std::string name = name_of(destination);
  if (name.empty() || name == "." || name == ".." || name.find('\0') != std::string::npos) {
    refuse(destination, "the output needs a name");
  }
  const std::string parent = real_path(parent_of(destination));
  impl_->destination = fmt::format("{}/{}", parent, name);
  impl_->kind = kind;
  impl_->replace = replace;
  impl_->own_names = std::move(own_names);
  sweep(parent);
  impl_->check_destination();
  impl_->make_staging(parent);
  if (kind == Kind::folder) make_folders(impl_->output);
}

StagedOutput::~StagedOutput() = default;

const std::string& StagedOutput::path() const { return impl_->output; }

void StagedOutput::publish() { impl_->publish(impl_->output); }

std::string StagedFolders::add(const std::string& name) {
  const std::string destination = fmt::format("{}/{}", parent_, name);
  if (!holder_) holder_.emplace(destination, StagedOutput::Kind::folder, replace_);
  holder_->impl_->destination = destination;
  holder_->impl_->check_destination();
  std::string folder = fmt::format("{}/{}", holder_->path(), name);
  make_folders(folder);
  names_.push_back(name);
  return folder;
}

void StagedFolders::publish() {
  if (!holder_) return;
  StagedOutput::Impl& holder = *holder_->impl_;
  for (const std::string& name : names_) {
    holder.destination = fmt::format("{}/{}", parent_, name);
    holder.publish(fmt::format("{}/{}", holder.output, name));
  }
  holder_.reset();
}

void discard_unfinished_outputs() {
  const std::lock_guard guard(live_folders().mutex);
  for (const auto& [staging, owner] : live_folders().owners) {
    if (owner != ::getpid()) continue;
    remove_tree(fmt::format("{}/{}", staging, kOutputName));
    ::rmdir(staging.c_str());
  }
}

void check_output_is_apart(const std::string& output, const std::string& input) {
  const std::string real_input = real_path(input);
  const std::string real_output =
      ::access(output.c_str(), F_OK) == 0
          ? real_path(output)
          : fmt::format("{}/{}", real_path(parent_of(output)), name_of(output));
  if (is_within(real_output, real_input) || is_within(real_input, real_output)) {
    refuse(
        output,
        fmt::format("writing here would change the input {}; choose a place apart from it", input));
  }
}

}  // namespace russet
