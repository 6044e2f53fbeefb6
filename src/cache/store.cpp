#include "cache/store.h"

#include <algorithm>

#include "base/digest.h"
#include "base/fail.h"
#include "base/platform.h"
#include "cache/disk.h"

namespace russet::cache {
namespace {

using disk::Lock;
using Kind = disk::Status::Kind;

constexpr size_t kDigits = 32;
constexpr size_t kLongestLabel = 4096;

/// The names in a folder that the store could have made. It leaves any others alone.
std::vector<std::string> own_names(const std::string& folder) {
  std::vector<std::string> names = disk::list(folder);
  std::erase_if(names, [](const std::string& name) {
    return name.size() != kDigits || name.find_first_not_of("0123456789abcdef") != name.npos;
  });
  return names;
}

/// Visits the files and folders at and under `path`, in a fixed order.
void walk(const std::string& path, FunctionRef<void(const std::string&, Kind)> visit) {
  const std::optional<disk::Status> found = disk::status(path);
  if (!found || found->kind == Kind::other) {
    throw Error(ErrorCode::bad_argument, "a cache entry can hold only files and folders",
                {.file = path});
  }
  visit(path, found->kind);
  if (found->kind == Kind::file) return;
  for (const std::string& name : disk::list(path)) walk(fmt::format("{}/{}", path, name), visit);
}

std::string seal_of(const LockedFolder& folder, const std::string& id, std::string_view label) {
  Hasher hasher;
  hasher.add(id).add(label);
  walk(folder.contents(), [&](const std::string& path, Kind kind) {
    hasher.add(std::string_view(path).substr(folder.path.size())).add(static_cast<int64_t>(kind));
    if (kind == Kind::file) disk::read(path, [&](std::string_view chunk) { hasher.add(chunk); });
  });
  return fmt::format("{}{}", to_hex(hasher.digest()), label);
}

/// Empty if it cannot be read.
std::string read_seal(const std::string& folder) {
  std::string seal;
  try {
    disk::read(folder + "/seal", [&](std::string_view chunk) {
      if (seal.empty()) seal = chunk;
    });
  } catch (const Error&) {
    return {};
  }
  return seal;
}

std::string label_in(const std::string& seal) {
  return seal.substr(std::min(kDigits, seal.size()));
}

bool is_intact(const LockedFolder& entry, const std::string& id) {
  const std::string seal = read_seal(entry.path);
  try {
    return seal == seal_of(entry, id, label_in(seal));
  } catch (const Error&) {
    return false;  // An entry that cannot be read counts as damaged.
  }
}

}  // namespace

Store::Store(const CacheOptions& options)
    : options_(options),
      root_(options.folder + "/russet-v1"),
      entries_(root_ + "/entries"),
      staging_(root_ + "/staging") {
  require_private_root();
}

std::optional<LockedFolder> Store::use(const std::string& id) const {
  LockedFolder entry{entry_path(id), disk::try_lock(entry_path(id), Lock::shared)};
  if (!entry.lock.is_open()) return std::nullopt;
  require_private_root();  // The folder may have appeared only now.
  if (is_intact(entry, id)) {
    disk::touch(entry.path);
    return entry;
  }
  entry.lock = Descriptor();
  evict(id);
  return std::nullopt;
}

LockedFolder Store::stage() const {
  make_folders();
  // Another process may sweep the folder away before it is locked.
  for (;;) {
    LockedFolder staged{new_staging_path(), Descriptor()};
    disk::make_folders(staged.path);
    staged.lock = disk::try_lock(staged.path, Lock::shared);
    if (!staged.lock.is_open()) continue;
    disk::make_folders(staged.contents());
    return staged;
  }
}

void Store::seal(const LockedFolder& staged, const std::string& id, std::string_view label) {
  const std::string seal = seal_of(staged, id, label.substr(0, kLongestLabel));
  const std::span<const std::byte> parts[] = {std::as_bytes(std::span(seal))};
  disk::write(staged.path + "/seal", parts);
  // If the cache was deleted during the build, the builder may have created its folder again, which
  // then lacks the earlier files.
  if (!disk::is_same_folder(staged.path, staged.lock)) {
    throw Error(ErrorCode::system, "this was removed while it was built", {.file = staged.path});
  }
}

bool Store::publish(LockedFolder& staged, const std::string& id) const {
  if (disk::total_size(staged.path) > options_.size_limit) return false;
  walk(staged.path, [](const std::string& path, Kind /*kind*/) { disk::flush(path); });
  disk::touch(staged.path);
  if (!disk::rename(staged.path, entry_path(id))) return false;
  staged.path = entry_path(id);
  disk::flush(entries_);
  return true;
}

void Store::sweep() const {
  for (const std::string& name : own_names(staging_)) {
    const std::string path = fmt::format("{}/{}", staging_, name);
    const Descriptor lock = disk::try_lock(path, Lock::exclusive);
    if (lock.is_open()) disk::remove_tree(path);
  }
}

int64_t Store::evict_to(int64_t limit) const {
  const std::vector<EntryStatus> entries = list_entries();
  int64_t total = 0;
  for (const EntryStatus& entry : entries) total += entry.bytes;
  int64_t freed = 0;
  for (const EntryStatus& entry : entries) {
    if ((total - freed > limit || limit == 0) && evict(entry.id)) freed += entry.bytes;
  }
  return freed;
}

int64_t Store::evict_damaged() const {
  int64_t freed = 0;
  for (const EntryStatus& entry : list_entries()) {
    LockedFolder held{entry_path(entry.id), disk::try_lock(entry_path(entry.id), Lock::shared)};
    if (!held.lock.is_open() || is_intact(held, entry.id)) continue;
    held.lock = Descriptor();
    if (evict(entry.id)) freed += entry.bytes;
  }
  return freed;
}

CacheInfo Store::info() const {
  CacheInfo info{.options = options_, .staging_bytes = disk::total_size(staging_)};
  for (const EntryStatus& entry : list_entries()) {
    const std::string path = entry_path(entry.id);
    const bool in_use = !disk::try_lock(path, Lock::exclusive).is_open();
    info.entries.push_back({label_in(read_seal(path)), entry.bytes,
                            static_cast<double>(entry.last_used) / 1e9, in_use});
    info.bytes += entry.bytes;
  }
  std::reverse(info.entries.begin(), info.entries.end());
  return info;
}

std::vector<Store::EntryStatus> Store::list_entries() const {
  std::vector<EntryStatus> entries;
  for (const std::string& id : own_names(entries_)) {
    const std::optional<disk::Status> found = disk::status(entry_path(id));
    if (!found || found->kind != Kind::folder) continue;
    entries.push_back({id, disk::total_size(entry_path(id)), found->modified});
  }
  std::sort(entries.begin(), entries.end(),
            [](const EntryStatus& a, const EntryStatus& b) { return a.last_used < b.last_used; });
  return entries;
}

bool Store::evict(const std::string& id) const {
  const Descriptor lock = disk::try_lock(entry_path(id), Lock::exclusive);
  if (!lock.is_open()) return false;
  make_folders();
  const std::string aside = new_staging_path();
  if (!disk::rename(entry_path(id), aside)) return false;
  disk::remove_tree(aside);
  return true;
}

void Store::make_folders() const {
  disk::make_folders(root_);
  require_private_root();
  disk::make_folders(entries_);
  disk::make_folders(staging_);
}

void Store::require_private_root() const {
  const std::optional<disk::Status> found = disk::status(root_);
  if (found && (found->kind != Kind::folder || !found->is_private)) {
    throw Error(ErrorCode::bad_argument,
                "a cache must be a folder that belongs to this user and is closed to others",
                {.file = root_});
  }
}

std::string Store::new_staging_path() const {
  Digest random = {};
  if (fill_with_entropy(std::as_writable_bytes(std::span(random))) != 0)
    fail_errno("name a folder", staging_);
  return fmt::format("{}/{}", staging_, to_hex(random));
}

}  // namespace russet::cache
