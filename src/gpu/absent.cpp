// Takes the place of this folder's other sources in a build without a GPU path.

#include "base/fail.h"
#include "gpu/backend.h"

namespace russet::gpu {

DeviceList list_devices() {
  return {.obstacle =
              "this build of Russet has no GPU path, which needs glslc and Vulkan's headers"};
}

std::shared_ptr<backend::Backend> make_backend(
    std::optional<int> /*number*/,
    std::shared_ptr<backend::Backend> /*host*/) {  // NOLINT(*-value-param)
  fail(ErrorCode::unsupported, "{}", list_devices().obstacle);
}

}  // namespace russet::gpu
