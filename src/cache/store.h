#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "russet/cache.h"

// The cache on disk. There is no index: the folders are the only state, and locks mark those in
// use.
//
//     russet-v1/staging/RANDOM/    being built, or being removed
//     russet-v1/entries/ID/        published; its time of modification is that of its last use
//                          seal    a checksum of the id, the label and the contents; the label
//                          contents/
//
// Whoever builds or uses a folder holds a shared lock on it, which the kernel drops however the
// process ends. Only the holder of an exclusive lock removes one, and only from staging, so a crash
// at any point leaves only complete entries, and staging folders that sweep() removes.

namespace russet::cache {

/// A folder in staging or among the entries, and a lock on it.
struct LockedFolder {
  std::string path;
  Descriptor lock;

  std::string contents() const { return path + "/contents"; }
};

class Store {
 public:
  /// Throws if the store's folder exists and is not private to this user.
  explicit Store(const CacheOptions& options);

  /// Nothing if the entry is missing, damaged or being removed.
  std::optional<LockedFolder> use(const std::string& id) const;

  /// A new folder in staging, with empty contents.
  LockedFolder stage() const;
  /// Adds the checksum, once the contents are complete.
  static void seal(const LockedFolder& staged, const std::string& id, std::string_view label);
  /// Makes a sealed folder an entry, unless it is too large or the id is taken.
  bool publish(LockedFolder& staged, const std::string& id) const;

  /// Removes the staging folders that are not locked.
  void sweep() const;
  /// Removes the least recently used entries that are not locked, until the rest fit in `limit`.
  /// Returns the bytes freed.
  int64_t evict_to(int64_t limit) const;
  /// Returns the bytes freed.
  int64_t evict_damaged() const;

  CacheInfo info() const;

 private:
  struct EntryStatus {
    std::string id;
    int64_t bytes;
    int64_t last_used;
  };

  /// The least recently used first.
  std::vector<EntryStatus> list_entries() const;
  /// False if it is locked.
  bool evict(const std::string& id) const;
  void make_folders() const;
  void require_private_root() const;
  std::string entry_path(const std::string& id) const { return entries_ + "/" + id; }
  std::string new_staging_path() const;

  CacheOptions options_;
  std::string root_;
  std::string entries_;
  std::string staging_;
};

}  // namespace russet::cache
