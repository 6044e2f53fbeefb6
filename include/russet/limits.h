#pragma once

#include <cstdint>
#include <string_view>

namespace russet {

/// Bounds, well above real use, that keep a damaged or hostile file from taking the machine. What
/// passes one is refused with ErrorCode::unsupported. They hold for the whole process.
enum class Limit {
  nesting,          ///< Of blocks, and of pipelines.
  ops,              ///< In one function, constants included.
  tensor_bytes,     ///< Of one tensor, and of all the temporaries of one run.
  unpacked_bytes,   ///< Of the compressed files in one zip archive, once they are unpacked.
  image_pixels,     ///< Of one JPEG or PNG file.
  loop_iterations,  ///< Of all the loops in one run together.
  text_bytes,       ///< Of one table, or one file of labels.
  columns,          ///< Of one table.
  sound_frames,     ///< Of one sound, before and after resampling.
};

/// Throws unless `name` is that of an enumerator.
Limit limit_named(std::string_view name);

int64_t get_limit(Limit limit);
/// Throws for a value below 1, or for nesting above 256, which could exhaust a thread's stack.
void set_limit(Limit limit, int64_t value);

}  // namespace russet
