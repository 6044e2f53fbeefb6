#include "ops/resampling.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "ops/choice.h"

namespace russet::ops {
namespace {

Grid grid_of(const Call& call) {
  return choose<Grid>(
      call, "sampling_mode",
      {"STRICT_ALIGN_CORNERS", "ALIGN_CORNERS", "DEFAULT", "OFFSET_CORNERS", "UNALIGN_CORNERS"});
}

Grid upsampling_grid(const Call& call) {
  const bool align_corners = call.flag("align_corners");
  const bool half_pixel =
      call.has("half_pixel_centers") ? call.flag("half_pixel_centers") : !align_corners;
  require(!align_corners || !half_pixel,
          "'align_corners' and 'half_pixel_centers' cannot both be true");
  if (align_corners) return Grid::strict_align_corners;
  return half_pixel ? Grid::unalign_corners : Grid::leading;
}

/// Folds a position into [first, first + length], as two facing mirrors would.
double mirror(double position, double first, double length) {
  if (length == 0) return std::isnan(position) ? position : first;
  return first + std::abs(std::remainder(position - first, 2 * length));
}

}  // namespace

double grid_position(Grid grid, double extent, int64_t count, int64_t index) {
  const auto n = static_cast<double>(count);
  const auto i = static_cast<double>(index);
  const double last = extent - 1;
  double position = 0;
  switch (grid) {
    case Grid::strict_align_corners: position = count == 1 ? 0 : i * last / (n - 1); break;
    case Grid::align_corners: position = count == 1 ? last / 2 : i * last / (n - 1); break;
    case Grid::leading: position = i * extent / n; break;
    case Grid::offset_corners: position = (i + 0.5) * std::max(1.0, last) / n; break;
    case Grid::unalign_corners: position = (i + 0.5) * extent / n - 0.5; break;
  }
  return std::clamp(position, 0.0, last);
}

int64_t Resizing::nearest_pixel(int64_t extent, int64_t count, int64_t index) const {
  if (grid == Grid::leading) return index * extent / count;
  return std::llround(grid_position(grid, static_cast<double>(extent), count, index));
}

Resizing::Blend Resizing::blend(int64_t extent, int64_t count, int64_t index) const {
  const double at = nearest ? static_cast<double>(nearest_pixel(extent, count, index))
                            : grid_position(grid, static_cast<double>(extent), count, index);
  const auto low = static_cast<int32_t>(at);
  const auto high = static_cast<int32_t>(std::ceil(at));
  // A pixel that is hit exactly is averaged with itself: a weight of 0 would turn inf into NaN.
  return {low, high, low == high ? 0.5F : static_cast<float>(at - low)};
}

Resizing resizing_of(const Call& call) {
  // The nearest-neighbour grids are not documented. These are the ones for which the converter
  // uses each op, and which its tests expect.
  const std::string& op = call.op().type;
  if (op == "upsample_nearest_neighbor") return {.grid = Grid::leading, .nearest = true};
  if (op == "resize_nearest_neighbor") return {.grid = Grid::unalign_corners, .nearest = true};
  if (op == "upsample_bilinear") return {.grid = upsampling_grid(call)};
  if (op == "resize_bilinear") return {.grid = grid_of(call)};

  const int64_t axes = call.integer("resized_dims");
  const int rank = call.shape("x").rank();
  require(0 <= axes && axes <= rank, "cannot resize {} axes of a tensor of rank {}", axes, rank);
  const bool nearest = choice(call, "interpolation_mode", {"LINEAR", "NEAREST_NEIGHBOR"}) == 1;
  const Grid grid = grid_of(call);
  return {static_cast<int>(axes), nearest && grid == Grid::leading ? Grid::unalign_corners : grid,
          nearest};
}

double Warping::position(double coordinate, int64_t extent) const {
  const auto size = static_cast<double>(extent);
  double at = coordinate;
  if (coordinates != Coordinates::unnormalized) {
    if (coordinates == Coordinates::minus_one_to_one) at = (at + 1) / 2;
    at = align_corners ? at * (size - 1) : at * size - 0.5;
  }
  if (padding == Padding::reflection) at = mirror(at, 0, size - 1);
  if (padding == Padding::symmetric) at = mirror(at, -0.5, size);
  if (padding != Padding::constant) at = std::clamp(at, 0.0, size - 1);
  return nearest ? std::nearbyint(at) : at;
}

Warping warping_of(const Call& call) {
  return {
      .nearest = choice(call, "sampling_mode", {"bilinear", "nearest"}) == 1,
      .padding = choose<Warping::Padding>(call, "padding_mode",
                                          {"constant", "border", "reflection", "symmetric"}),
      .coordinates = choose<Warping::Coordinates>(
          call, "coordinates_mode",
          {"unnormalized", "normalized_minus_one_to_one", "normalized_zero_to_one"}),
      .align_corners = call.flag("align_corners"),
      .padding_value = call.real("padding_value"),
  };
}

double Cropping::position(const float* box, int axis, int64_t extent, int64_t count,
                          int64_t index) const {
  const double unit = normalized ? scale * static_cast<double>(extent - 1) : scale;
  const int field = width_first ? 1 - axis : axis;
  const double first = box[field] * unit;
  const double second = box[field + 2] * unit;
  const double start = centred ? first - second / 2 : first;
  const double end = centred ? first + second / 2 : second;
  if (std::isnan(end - start)) return end - start;
  const double along = grid_position(grid, std::abs(end - start) + 1, count, index);
  // Rounding must not carry the last sample past a box that ends on the image's edge.
  return start <= end ? std::min(start + along, end) : std::max(start - along, end);
}

Cropping cropping_of(const Call& call) {
  const int mode = choice(call, "box_coordinate_mode",
                          {"CORNERS_HEIGHT_FIRST", "CORNERS_WIDTH_FIRST",
                           "CENTER_SIZE_HEIGHT_FIRST", "CENTER_SIZE_WIDTH_FIRST"});
  return {
      .grid = grid_of(call),
      .width_first = mode % 2 == 1,
      .centred = mode >= 2,
      .normalized = call.flag("normalized_coordinates"),
      .scale = call.real("spatial_scale"),
      .padding_value = call.has("pad_value") ? call.real("pad_value") : 0,
  };
}

}  // namespace russet::ops
