#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backend/backend.h"
#include "russet/devices.h"

namespace russet::gpu {

/// Vulkan's devices. If there is none, `obstacle` says why.
DeviceList list_devices();

/// Runs what it can on the device with that number, or on the best, and the rest on `host`.
std::shared_ptr<backend::Backend> make_backend(std::optional<int> number,
                                               std::shared_ptr<backend::Backend> host);

}  // namespace russet::gpu
