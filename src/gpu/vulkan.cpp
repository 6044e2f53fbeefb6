#include "gpu/vulkan.h"

#include <pthread.h>

#include "base/fail.h"
#include "base/platform.h"

namespace russet::gpu {
namespace {

PFN_vkGetInstanceProcAddr entry_point = nullptr;
bool was_forked = false;

}  // namespace

PFN_vkVoidFunction find_function(VkInstance instance, const char* name) {
  return entry_point(instance, name);
}

#define RUSSET_FIND(name) name = reinterpret_cast<PFN_##name>(find_function(instance, #name));

bool load_loader_functions() {
  entry_point =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(load_vulkan_symbol("vkGetInstanceProcAddr"));
  if (entry_point == nullptr) return false;
  pthread_atfork(nullptr, nullptr, [] { was_forked = true; });
  VkInstance instance = VK_NULL_HANDLE;
  RUSSET_VULKAN_LOADER_FUNCTIONS(RUSSET_FIND)
  return true;
}

void load_instance_functions(VkInstance instance) { RUSSET_VULKAN_INSTANCE_FUNCTIONS(RUSSET_FIND) }

#undef RUSSET_FIND

bool is_forked_child() { return was_forked; }

void require_own_process() {
  if (!was_forked) return;
  fail(ErrorCode::system,
       "a forked child cannot use the GPU after its parent has; spawn it instead");
}

void check(VkResult result, std::string_view action) {
  switch (result) {
    case VK_SUCCESS: return;
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      fail(ErrorCode::system, "cannot {}: the GPU has too little memory", action);
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      fail(ErrorCode::system, "cannot {}: the GPU's driver has too little memory", action);
    case VK_ERROR_DEVICE_LOST:
      fail(ErrorCode::system, "cannot {}: the GPU was lost; load the model again", action);
    default: fail(ErrorCode::system, "cannot {}: Vulkan gives the error {}", action, int{result});
  }
}

}  // namespace russet::gpu
