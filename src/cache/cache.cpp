#include "russet/cache.h"

#include <cstdlib>
#include <utility>

#include "base/digest.h"
#include "base/fail.h"
#include "base/paths.h"
#include "base/platform.h"
#include "cache/disk.h"
#include "cache/store.h"
#include "russet/internal/text.h"

namespace russet {
namespace {

using cache::LockedFolder;
using cache::Store;

/// Empty if it is not set.
std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string default_folder() {
  if (std::string chosen = environment_variable("RUSSET_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const std::string caches = environment_variable("XDG_CACHE_HOME"); caches.starts_with('/')) {
    return caches + "/russet";
  }
  const std::string home = environment_variable("HOME");
  return home.empty() ? "" : caches_in(home) + "/russet";
}

/// Runs a clean-up and ignores its errors. Nothing is lost: the next user of the cache tries again,
/// and prune() reports the cause.
void best_effort(FunctionRef<void()> clean_up) noexcept {
  try {
    clean_up();
  } catch (const std::exception&) {
    return;
  }
}

std::string path_within(const std::string& folder, const std::string& name) {
  if (fmt::format("/{}/", name).find("/../") != std::string::npos) {
    fail(ErrorCode::bad_argument, "the name '{}' leads outside the cache entry", name);
  }
  return fmt::format("{}/{}", folder, name);
}

std::string id_of(std::string_view key) { return to_hex(digest_of(key)); }

CacheInfo after_freeing(const Store& store, int64_t bytes) {
  CacheInfo info = store.info();
  info.freed_bytes = bytes;
  return info;
}

}  // namespace

CacheOptions CacheOptions::from_environment() {
  CacheOptions options;
  const std::string size = environment_variable("RUSSET_CACHE_SIZE");
  if (!size.empty()) options.size_limit = parse_size(size, "RUSSET_CACHE_SIZE");
  options.folder = default_folder();
  return options;
}

struct CacheEntry::Impl {
  explicit Impl(CacheOptions of_cache) : options(std::move(of_cache)) {}

  /// Unlocking the entry may let the cache shrink to its limit. If it was never published, sweep()
  /// removes it like any abandoned staging folder.
  ~Impl() {
    held.lock = Descriptor();
    best_effort([&] { Store(options).sweep(); });
    best_effort([&] { Store(options).evict_to(options.size_limit); });
  }

  const CacheOptions options;
  LockedFolder held;
  std::vector<std::unique_ptr<const MappedFile>> files;
};

CacheEntry::CacheEntry(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
CacheEntry::CacheEntry(CacheEntry&&) noexcept = default;
CacheEntry& CacheEntry::operator=(CacheEntry&&) noexcept = default;
CacheEntry::~CacheEntry() = default;

std::string CacheEntry::path() const { return impl_->held.contents(); }

std::span<const std::byte> CacheEntry::map(const std::string& name) {
  return impl_->files.emplace_back(cache::disk::map(path_within(path(), name)))->bytes();
}

void CacheDraft::write(const std::string& name,
                       std::span<const std::span<const std::byte>> parts) const {
  cache::disk::write(path_within(path_, name), parts);
}

void CacheDraft::write(const std::string& name, std::string_view contents) const {
  const std::span<const std::byte> parts[] = {std::as_bytes(std::span(contents))};
  write(name, parts);
}

Cache::Cache(CacheOptions options) : options_(std::move(options)) {
  if (options_.folder.empty() || options_.folder.find('\0') != std::string::npos) {
    fail(ErrorCode::bad_argument, "the cache needs a folder, such as RUSSET_CACHE_DIR names");
  }
  if (options_.size_limit < 0) {
    fail(ErrorCode::bad_argument, "the cache's size must be 0 or more, not {}",
         options_.size_limit);
  }
  // The working directory may change while an entry is held.
  options_.folder = absolute_path(options_.folder);
  const Store store(options_);
  best_effort([&] { store.sweep(); });
}

std::optional<CacheEntry> Cache::find(std::string_view key) const {
  std::optional<LockedFolder> held = Store(options_).use(id_of(key));
  if (!held) return std::nullopt;
  CacheEntry entry(std::make_unique<CacheEntry::Impl>(options_));
  entry.impl_->held = std::move(*held);
  return entry;
}

CacheEntry Cache::store(std::string_view key, std::string_view label,
                        const std::function<void(const CacheDraft&)>& build) const {
  const Store store(options_);
  const std::string id = id_of(key);
  const auto attempt = [&] {
    best_effort([&] { store.sweep(); });
    CacheEntry entry(std::make_unique<CacheEntry::Impl>(options_));
    LockedFolder& held = entry.impl_->held;
    held = store.stage();
    build(CacheDraft(held.contents()));
    Store::seal(held, id, label);
    if (!store.publish(held, id)) {
      if (std::optional<CacheEntry> existing = find(key)) return std::move(*existing);
      store.publish(held, id);  // find() has evicted any damaged entry with this id.
    }
    best_effort([&] { store.evict_to(options_.size_limit); });
    return entry;
  };
  try {
    return attempt();
  } catch (const cache::disk::Full&) {
    store.evict_to(store.info().bytes / 2);
    return attempt();
  }
}

CacheInfo Cache::info() const { return Store(options_).info(); }

CacheInfo Cache::prune() const {
  const Store store(options_);
  store.sweep();
  const int64_t damaged = store.evict_damaged();
  return after_freeing(store, damaged + store.evict_to(options_.size_limit));
}

CacheInfo Cache::clear() const {
  const Store store(options_);
  store.sweep();
  return after_freeing(store, store.evict_to(0));
}

}  // namespace russet
