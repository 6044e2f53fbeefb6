#include "gpu/pipeline_cache.h"

#include "base/digest.h"
#include "base/fail.h"
#include "base/paths.h"

namespace russet::gpu {
namespace {

constexpr const char* kPipelinesFile = "pipelines";

/// A run goes on without the cache, unless the caller's handler throws.
void trying(const backend::Caching& caching, FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    caching.on_failure(error);
  }
}

}  // namespace

PipelineCache::PipelineCache(Device& device, const ir::Function& function,
                             const backend::Caching* caching)
    : device_(device),
      function_(function),
      caching_(caching != nullptr ? std::optional(*caching) : std::nullopt) {}

VkPipelineCache PipelineCache::get() {
  if (!caching_ || cache_.get() != VK_NULL_HANDLE) return cache_.get();
  std::optional<CacheEntry> entry;
  std::span<const std::byte> kept;
  trying(*caching_, [&] {
    entry = Cache(caching_->options).find(key());
    if (entry) kept = entry->map(kPipelinesFile);
    is_unsaved_ = !entry;
  });
  cache_ = {device_.get(), vkCreatePipelineCache,
            VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                      .initialDataSize = kept.size(),
                                      .pInitialData = kept.data()},
            "compile a shader"};
  return cache_.get();
}

void PipelineCache::save() {
  if (!is_unsaved_.exchange(false)) return;
  trying(*caching_, [&] {
    size_t size = 0;
    check(vkGetPipelineCacheData(device_.get(), cache_.get(), &size, nullptr), "save shaders");
    std::string contents(size, 0);
    check(vkGetPipelineCacheData(device_.get(), cache_.get(), &size, contents.data()),
          "save shaders");
    Cache(caching_->options)
        .store(key(), absolute_path(caching_->model) + " (shaders)", [&](const CacheDraft& draft) {
          draft.write(kPipelinesFile, std::string_view(contents).substr(0, size));
        });
  });
}

// The driver recognizes each pipeline by itself, so an entry that fits badly costs only time.
std::string PipelineCache::key() const {
  Hasher hasher;
  for (const ir::Operation& op : function_.body.operations) hasher.add(op.type);
  for (const std::span<const uint32_t> code : shader_code()) hasher.add(std::as_bytes(code));
  return fmt::format("pipelines of {}, for {}", to_hex(hasher.digest()), device_.adapter().driver);
}

}  // namespace russet::gpu
