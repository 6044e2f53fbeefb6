#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "russet/fields.h"

namespace russet {

struct DeviceInfo {
  /// What the option `device` takes: "cpu", or "gpu:0" and so on.
  std::string id;
  std::string name;
  /// "processor", or for a GPU "discrete", "integrated", "virtual" or "software".
  std::string kind;
  /// A GPU's own memory.
  int64_t memory_bytes = 0;
  /// Why Russet cannot use it. Empty if it can.
  std::string obstacle;

  RUSSET_FIELDS(id, name, kind, memory_bytes, obstacle)
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  /// Why there is no GPU among them, if there is none.
  std::string obstacle;

  RUSSET_FIELDS(devices, obstacle)
};

/// The processor, and then each device that Vulkan has.
DeviceList devices();

/// As `russet devices --json` prints it.
std::string to_json(const DeviceList& list);

}  // namespace russet
