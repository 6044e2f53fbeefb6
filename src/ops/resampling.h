#pragma once

#include <cstdint>

#include "ops/call.h"

// Where the resampling ops take their samples. Positions count pixels, from the first one's centre.

namespace russet::ops {

/// How samples are spread over an axis. These are the values of `sampling_mode`; `leading` is
/// DEFAULT, whose first sample is on the first pixel.
enum class Grid { strict_align_corners, align_corners, leading, offset_corners, unalign_corners };

/// The position of sample `index` of `count`, between 0 and `extent` - 1.
double grid_position(Grid grid, double extent, int64_t count, int64_t index);

/// What the resize and upsample ops do to the last `axes` axes.
struct Resizing {
  int axes = 2;
  Grid grid = Grid::leading;
  bool nearest = false;

  /// The pixel that sample `index` of `count` copies if `nearest` is set.
  int64_t nearest_pixel(int64_t extent, int64_t count, int64_t index) const;

  /// A sample is the pixel `low`, with `weight` of the pixel `high`.
  struct Blend {
    int32_t low;
    int32_t high;
    float weight;
  };
  Blend blend(int64_t extent, int64_t count, int64_t index) const;
};
Resizing resizing_of(const Call& call);

/// How `resample` and `affine` read their coordinates.
struct Warping {
  enum class Padding { constant, border, reflection, symmetric };
  enum class Coordinates { unnormalized, minus_one_to_one, zero_to_one };

  bool nearest = false;
  Padding padding = Padding::constant;
  Coordinates coordinates = Coordinates::unnormalized;
  bool align_corners = false;
  float padding_value = 0;

  /// The position that a coordinate stands for. Only constant padding leaves it outside the image.
  double position(double coordinate, int64_t extent) const;
};
Warping warping_of(const Call& call);

/// How `crop_resize` reads its boxes.
struct Cropping {
  Grid grid = Grid::leading;
  bool width_first = false;
  /// Whether a box is a centre and a size, not two corners.
  bool centred = false;
  bool normalized = false;
  float scale = 1;
  float padding_value = 0;

  /// The position of sample `index` of `count` in `box`, down the image (axis 0) or across it (1).
  double position(const float* box, int axis, int64_t extent, int64_t count, int64_t index) const;
};
Cropping cropping_of(const Call& call);

}  // namespace russet::ops
