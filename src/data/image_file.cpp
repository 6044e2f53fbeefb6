#include "data/image_file.h"

#include <cstdio>

#include "base/fail.h"
#include "base/limits.h"

namespace russet::data {
namespace {

constexpr size_t kOrientationTag = 0x112;
constexpr size_t kTiffEntrySize = 12;

size_t orientation_in(std::string_view exif) {
  const auto number = [&](size_t at, size_t size) {
    size_t value = 0;
    for (size_t i = 0; i < size && at + size <= exif.size(); ++i) {
      value = value << 8U | static_cast<uint8_t>(exif[at + (exif[0] == 'M' ? i : size - 1 - i)]);
    }
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kTiffEntrySize;
    const bool is_long = number(entry + 2, 2) == 4;
    if (number(entry, 2) == kOrientationTag) return number(entry + 8, is_long ? 4 : 2);
  }
  return 1;
}

}  // namespace

void check_image_size(int64_t width, int64_t height) {
  check_limit(Limit::image_pixels, width * height, "pixels are in the image");
}

Tensor orient(const Tensor& pixels, std::string_view exif) {
  const size_t orientation = orientation_in(exif);
  if (orientation < 2 || orientation > 8) return pixels;
  TensorView view = pixels.view();
  const auto flip = [&](int axis) {
    view.data =
        static_cast<const uint8_t*>(view.data) + (view.shape[axis] - 1) * view.strides[axis];
    view.strides[axis] *= -1;
  };
  if (orientation >= 5) {
    std::swap(view.shape[0], view.shape[1]);
    std::swap(view.strides[0], view.strides[1]);
  }
  // Orientations 1 to 4, and 5 to 8 once transposed: unchanged, mirrored, rotated by 180 degrees,
  // flipped vertically.
  const size_t variant = (orientation - 1) % 4;
  if (variant == 1 || variant == 2) flip(1);
  if (variant >= 2) flip(0);
  return Tensor::copy_of(view);
}

void DecoderGuard::run(FunctionRef<void()> steps) {
  if (setjmp(target_) != 0) {
    fail(ErrorCode::bad_data, "cannot decode the image ({}); replace or remove it", message_);
  }
  steps();
}

void DecoderGuard::abort(const char* message) {
  std::snprintf(message_, sizeof message_, "%s", message);
  std::longjmp(target_, 1);
}

}  // namespace russet::data
