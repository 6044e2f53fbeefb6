#include "api/backends.h"

#include <atomic>
#include <cstdio>

#include "base/fail.h"
#include "cpu/backend.h"
#include "cpu/lower.h"
#include "data/text_file.h"
#include "gpu/backend.h"
#include "russet/internal/text.h"

namespace russet::api {
namespace {

void warn_once(const Error& error) {
  static std::atomic<bool> warned = false;
  if (warned.exchange(true)) return;
  std::fprintf(stderr, "russet: going on without the cache: %s\n", printable(error.what()).c_str());
}

std::shared_ptr<backend::Backend> backend_for(const ModelOptions& options) {
  std::shared_ptr<backend::Backend> host = cpu::make_backend(options.threads);
  const std::string device = data::lower_case(options.device);
  if (device == "cpu" || device.empty()) return host;
  if (device == "gpu") return gpu::make_backend(std::nullopt, std::move(host));
  const int64_t number =
      device.starts_with("gpu:") ? data::parse_integer(device.substr(4)).value_or(-1) : -1;
  require_argument(number >= 0 && number <= INT32_MAX,
                   "the device must be cpu, gpu or gpu:N, not '{}'", options.device);
  return gpu::make_backend(static_cast<int>(number), std::move(host));
}

}  // namespace

runtime::SessionOptions open_backend(const ModelOptions& options) {
  if (options.threads < 0) {
    fail(ErrorCode::bad_argument, "threads must be 0 or more, not {}", options.threads);
  }
  return {backend_for(options), options.function, options.precision, options.seed};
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

russet::DeviceList russet::devices() {
  DeviceList list = gpu::list_devices();
  list.devices.insert(list.devices.begin(), {"cpu", cpu::instruction_set(), "processor"});
  return list;
}
