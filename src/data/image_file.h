#pragma once

#include <array>
#include <csetjmp>
#include <cstdint>
#include <string_view>

#include "base/function_ref.h"
#include "russet/tensor.h"

// Decoders give uint8 pixels as [height, width, 1 or 3], in the orientation that EXIF gives.
// Alpha is dropped, 16-bit samples keep their high byte, and colour profiles are ignored.

namespace russet::data {

inline constexpr std::string_view kJpegMagic = "\xFF\xD8\xFF";
inline constexpr std::string_view kPngMagic = "\x89PNG";

Tensor decode_jpeg(std::string_view file);
Tensor decode_png(std::string_view file);
/// The same, but the indices into a palette, and greys of fewer than 8 bits, stay as they are.
Tensor decode_png_indices(std::string_view file);

using Colour = std::array<uint8_t, 3>;
/// Takes pixels as the decoders give them. With a palette, they are indices into that.
std::string encode_png(const Tensor& pixels, std::span<const Colour> palette = {});

/// Throws if an image is so large that it is more likely a damaged file than a photograph.
void check_image_size(int64_t width, int64_t height);

/// Applies the EXIF orientation. `exif` starts with its TIFF header; what cannot be read there is
/// ignored.
Tensor orient(const Tensor& pixels, std::string_view exif);

/// Turns the errors of a C library, whose handlers must longjmp, into exceptions.
class DecoderGuard {
 public:
  /// Calls `steps`, which must hold nothing that has a destructor, and throws if they call abort().
  void run(FunctionRef<void()> steps);
  [[noreturn]] void abort(const char* message);

 private:
  std::jmp_buf target_ = {};
  char message_[200] = {};
};

}  // namespace russet::data
