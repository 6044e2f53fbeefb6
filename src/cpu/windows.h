#pragma once

#include "cpu/kernels/convolution.h"
#include "cpu/matrices.h"

namespace russet::cpu {

/// A convolution's sizes. Its output has the channels last.
struct Convolution {
  explicit Convolution(const ops::Call& call);

  bool is_depthwise() const { return weight[0] == groups && weight[1] == 1 && groups > 1; }

  Shape weight;
  kernels::Sliding sliding;
  int64_t groups;
  int64_t pixels;
  int64_t depth;
  int64_t flops;
  Layout layout;
};

/// The rows of a window's product, or 0 unless it slides over images. A language model's layers,
/// which may be convolutions too, are too large for their weights to be copied.
int64_t image_pixels(const kernels::Sliding& sliding);

/// [batch, channels, depth, height, width] of a window's input, with its padding.
Shape padded_shape(const kernels::Sliding& sliding);

/// Where each window starts in a padded input with the given five strides.
PlannedOffsets window_starts(Lowering& plan, const kernels::Sliding& sliding, const Shape& strides);

/// The strides between a window's taps in that input: along the depth, the height and the width.
Shape tap_strides(const Window& window, const Shape& strides);

/// A buffer with the strides of [batch, channels, depth, height, width].
struct Image {
  In<float> data;
  Shape strides;
};

/// How the pixels of an input are to lie.
enum class Pixels {
  planar,    ///< Each channel by itself.
  adjacent,  ///< Channels last.
  spaced,    ///< Channels last, with gaps where those suit the cache.
};

/// The input, copied into the middle of its padding if it has any.
Image padded_input(ir::ValueId x, const Convolution& conv, Pixels pixels, Lowering& plan);

/// The windows of a convolution, as the rows of a product. Its depth runs over the channels and
/// their taps, as a weight does.
class PlannedWindows {
 public:
  PlannedWindows(Lowering& plan, ir::ValueId x, const Convolution& conv);

  kernels::Inputs in(const Frame& frame, int64_t group = 0) const {
    return {frame[image_.data] + group * group_stride_, rows_.in(frame), depth_.in(frame)};
  }

 private:
  Image image_;
  int64_t group_stride_;
  PlannedOffsets rows_;
  PlannedOffsets depth_;
};

/// One field of each axis.
inline Shape along_axes(const Window& window, int64_t WindowAxis::*field) {
  return {window[0].*field, window[1].*field, window[2].*field};
}

}  // namespace russet::cpu
