#include "data/resize.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/convert.h"

namespace russet::data {
namespace {

// Bytes are filtered in fixed point, with as many bits as Pillow keeps.
constexpr int kFractionBits = 22;

/// The part of an axis that is scaled, in pixels. Single precision, as in Pillow.
struct Extent {
  float begin;
  float end;
};

/// The run of source pixels that one result pixel mixes.
struct Taps {
  int64_t first = 0;
  std::vector<double> weights;
};

/// A triangle filter, widened when shrinking so that every source pixel counts.
Taps taps_of(int64_t index, int64_t result_size, Extent extent, int64_t source_size) {
  const double scale =
      static_cast<double>(extent.end - extent.begin) / static_cast<double>(result_size);
  const double radius = std::max(scale, 1.0);
  const double centre = extent.begin + (static_cast<double>(index) + 0.5) * scale;
  Taps taps{std::max<int64_t>(std::llround(centre - radius), 0)};
  const int64_t last = std::min<int64_t>(std::llround(centre + radius), source_size);
  double sum = 0;
  for (int64_t i = taps.first; i < last; ++i) {
    const double distance = std::abs((static_cast<double>(i) - centre + 0.5) * (1 / radius));
    sum += taps.weights.emplace_back(std::max(1 - distance, 0.0));
  }
  for (double& weight : taps.weights) weight /= sum;
  return taps;
}

template <typename Pixel>
struct Arithmetic;

template <>
struct Arithmetic<float> {
  using Sum = double;
  static Sum weight(double weight) { return weight; }
  static float finish(Sum sum) { return static_cast<float>(sum); }
};

template <>
struct Arithmetic<uint8_t> {
  using Sum = int32_t;
  static Sum weight(double weight) {
    return static_cast<Sum>(std::lround(weight * (1 << kFractionBits)));
  }
  static uint8_t finish(Sum sum) {
    return static_cast<uint8_t>(std::min((sum + (1 << (kFractionBits - 1))) >> kFractionBits, 255));
  }
};

template <typename Pixel>
void filter(const Tensor& source, int axis, Extent extent, Tensor& result) {
  using Math = Arithmetic<Pixel>;
  const int64_t lines = source.shape().slice(0, axis).count();
  const int64_t step = source.shape().strides()[axis];
  const int64_t source_size = source.shape()[axis];
  const int64_t result_size = result.shape()[axis];
  std::vector<int64_t> firsts(result_size);
  std::vector<std::vector<typename Math::Sum>> weights(result_size);
  for (int64_t i = 0; i < result_size; ++i) {
    const Taps taps = taps_of(i, result_size, extent, source_size);
    firsts[i] = taps.first;
    for (const double weight : taps.weights) weights[i].push_back(Math::weight(weight));
  }

  const Pixel* from = source.values<Pixel>().data();
  Pixel* to = result.mutable_values<Pixel>().data();
  for (int64_t line = 0; line < lines; ++line, from += source_size * step) {
    for (int64_t i = 0; i < result_size; ++i) {
      for (int64_t offset = 0; offset < step; ++offset) {
        typename Math::Sum sum = 0;
        int64_t at = firsts[i] * step + offset;
        for (const auto weight : weights[i]) sum += weight * from[std::exchange(at, at + step)];
        *to++ = Math::finish(sum);
      }
    }
  }
}

Tensor scale_axis(const Tensor& source, int axis, Extent extent, int64_t size) {
  Shape shape = source.shape();
  if (size == shape[axis] && extent.begin == 0 && extent.end == static_cast<float>(size)) {
    return source;
  }
  shape[axis] = size;
  Tensor result(source.dtype(), shape);
  (source.dtype() == DType::uint8 ? filter<uint8_t> : filter<float>)(source, axis, extent, result);
  return result;
}

/// Scales the part around the centre that is `kept_height` by `kept_width` pixels.
Tensor scale(const Tensor& pixels, double kept_height, double kept_width, int64_t height,
             int64_t width) {
  const auto middle = [&](int axis, double kept) {
    const double margin = (static_cast<double>(pixels.shape()[axis]) - kept) * 0.5;
    return Extent{static_cast<float>(margin), static_cast<float>(margin + kept)};
  };
  return scale_axis(scale_axis(pixels, 1, middle(1, kept_width), width), 0, middle(0, kept_height),
                    height);
}

/// Ties go to even, as in Python.
int64_t nearest(double value) { return std::llrint(value); }

/// Centres `pixels` on a black image, cropping what does not fit.
Tensor centred(const Tensor& pixels, int64_t height, int64_t width) {
  Tensor result(pixels.dtype(), {height, width, pixels.shape()[2]});
  TensorView from = pixels.view();
  MutableTensorView to = result.mutable_view();
  int64_t from_offset = 0;
  int64_t to_offset = 0;
  for (const int axis : {0, 1}) {
    const int64_t margin = nearest(static_cast<double>(to.shape[axis] - from.shape[axis]) * 0.5);
    from_offset += std::max<int64_t>(-margin, 0) * from.strides[axis];
    to_offset += std::max<int64_t>(margin, 0) * to.strides[axis];
    from.shape[axis] = to.shape[axis] = std::min(from.shape[axis], to.shape[axis]);
  }
  from.data = pixels.bytes().data() + byte_size(from.dtype, from_offset);
  to.data = result.mutable_bytes().data() + byte_size(to.dtype, to_offset);
  convert(from, to);
  return result;
}

/// The height and the width to which an image is scaled before it is padded.
std::array<int64_t, 2> size_within(const Shape& pixels, int64_t height, int64_t width) {
  const auto fitted = [&](int axis, int64_t other_side, int64_t limit) {
    const double ratio = static_cast<double>(pixels[axis]) / static_cast<double>(pixels[1 - axis]);
    return std::clamp<int64_t>(nearest(ratio * static_cast<double>(other_side)), 1, limit);
  };
  return {fitted(0, width, height), fitted(1, height, width)};
}

}  // namespace

Frame frame_of(const Shape& pixels, int64_t height, int64_t width, Resize how) {
  Frame frame{pixels[1], pixels[0]};
  const std::array<double, 2> sizes = {static_cast<double>(height), static_cast<double>(width)};
  for (const int axis : {0, 1}) {
    const auto old = static_cast<double>(pixels[axis]);
    double& start = frame.seen[1 - axis];
    double& length = frame.seen[3 - axis] = old;
    if (how == Resize::crop) {
      const auto other = static_cast<double>(pixels[1 - axis]);
      const double aspect = sizes[1] / sizes[0];
      length = std::min(old, axis == 0 ? other / aspect : aspect * other);
      start = (old - length) / 2;
    } else if (how == Resize::pad || how == Resize::center) {
      const double scaled =
          how == Resize::pad ? static_cast<double>(size_within(pixels, height, width)[axis]) : old;
      length = sizes[axis] * old / scaled;
      start = -static_cast<double>(nearest((sizes[axis] - scaled) / 2)) * old / scaled;
    }
  }
  return frame;
}

Tensor resize(const Tensor& pixels, int64_t height, int64_t width, Resize how) {
  if (how == Resize::none) return pixels;
  if (how == Resize::center) return centred(pixels, height, width);
  const Frame frame =
      frame_of(pixels.shape(), height, width, how == Resize::pad ? Resize::stretch : how);
  if (how != Resize::pad) return scale(pixels, frame.seen[3], frame.seen[2], height, width);
  const auto [inner_height, inner_width] = size_within(pixels.shape(), height, width);
  return centred(scale(pixels, frame.seen[3], frame.seen[2], inner_height, inner_width), height,
                 width);
}

}  // namespace russet::data
