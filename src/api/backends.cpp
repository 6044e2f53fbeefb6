#include "api/backends.h"

#include <atomic>
#include <cstdio>

#include "base/fail.h"
#include "cpu/backend.h"
#include "russet/internal/text.h"

namespace russet::api {
namespace {

void warn_once(const Error& error) {
  static std::atomic<bool> warned = false;
  if (warned.exchange(true)) return;
  std::fprintf(stderr, "russet: going on without the cache: %s\n", printable(error.what()).c_str());
}

}  // namespace

runtime::SessionOptions open_backend(const ModelOptions& options) {
  if (options.threads < 0) {
    fail(ErrorCode::bad_argument, "threads must be 0 or more, not {}", options.threads);
  }
  return {cpu::make_backend(options.threads), options.function, options.precision, options.seed};
}

runtime::SessionOptions open_backend_and_cache(const ModelOptions& options) {
  runtime::SessionOptions opened = open_backend(options);
  if (!options.cache) return opened;
  try {
    CacheOptions chosen = CacheOptions::from_environment();
    if (chosen.size_limit > 0) opened.caching = {std::move(chosen), warn_once};
  } catch (const Error& error) {
    warn_once(error);
  }
  return opened;
}

}  // namespace russet::api
