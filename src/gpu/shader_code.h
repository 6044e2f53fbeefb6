#pragma once

#include <cstdint>
#include <span>

namespace russet::gpu {

/// Each is the file of that name in shaders/.
enum class Shader {
  attention,
  direct,
  dots,
  gather,
  lines,
  map,
  pool,
  resize,
  summary,
  tiles,
  cooperative
};

/// The SPIR-V of each, in that order. A build with an old shader compiler lacks the last.
std::span<const std::span<const uint32_t>> shader_code();

}  // namespace russet::gpu
