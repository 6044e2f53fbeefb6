#include "ops/resampling.h"

#include <limits>

#include "base/fail.h"
#include "ops/families.h"

namespace russet::ops {
namespace {

using enum ir::Opset;

constexpr int64_t kMaxSize = std::numeric_limits<int32_t>::max();

/// Sets the size of an axis that is made by sampling.
void resize_axis(Shape& shape, int axis, int64_t size) {
  require(shape[axis] > 0 && shape[axis] <= kMaxSize && size > 0 && size <= kMaxSize,
          "cannot resample an axis of size {} to the size {}", shape[axis], size);
  shape[axis] = size;
}

Shape planes(const Call& call) {
  const Shape shape = call.shape("x");
  require(shape.rank() >= 3, "'x' must have rank 3 or more, but its shape is {}", shape);
  return shape;
}

/// The shape of `x`, which must be [batch, channels, height, width], with a new height and width.
Shape resized_images(const Call& call, int64_t height, int64_t width) {
  Shape shape = call.shape("x");
  require(shape.rank() == 4, "'x' must have rank 4, but its shape is {}", shape);
  resize_axis(shape, 2, height);
  resize_axis(shape, 3, width);
  return shape;
}

int64_t scaled_size(const Call& call, int axis, std::string_view parameter) {
  const float scale = call.real(parameter);
  const float size = scale * static_cast<float>(call.shape("x")[axis]);
  require(size >= 1 && size < 0x1p31F, "'{}' is {}, which gives the size {}", parameter, scale,
          size);
  // NumPy 1 has the converter take this product in fp64 and NumPy 2 in fp32. They can fall on
  // either side of a whole number, and then the declared shape says which was meant.
  const auto precise = static_cast<int64_t>(scale * static_cast<double>(call.shape("x")[axis]));
  if (!call.op().outputs.empty()) {
    const Shape& declared = call.scope().function()[call.output()].type.shape;
    if (axis < declared.rank() && declared[axis] == precise) return precise;
  }
  return static_cast<int64_t>(size);
}

Types upsample(const Call& call) {
  resizing_of(call);
  Shape shape = planes(call);
  const int height = shape.rank() - 2;
  resize_axis(shape, height, scaled_size(call, height, "scale_factor_height"));
  resize_axis(shape, height + 1, scaled_size(call, height + 1, "scale_factor_width"));
  return {{call.dtype("x"), shape}};
}

Types resize_to_target(const Call& call) {
  resizing_of(call);
  Shape shape = planes(call);
  resize_axis(shape, shape.rank() - 2, call.integer("target_size_height"));
  resize_axis(shape, shape.rank() - 1, call.integer("target_size_width"));
  return {{call.dtype("x"), shape}};
}

Types resize(const Call& call) {
  const int axes = resizing_of(call).axes;
  const std::vector<int64_t> sizes = call.integers("shape");
  Shape shape = call.shape("x");
  require(axes <= std::ssize(sizes) && std::ssize(sizes) <= shape.rank(),
          "'shape' must have from {} to {} values, not {}", axes, shape.rank(), sizes.size());
  for (int back = 1; back <= axes; ++back) {
    const int axis = shape.rank() - back;
    const int64_t size = sizes.end()[-back];
    resize_axis(shape, axis, size == 0 ? shape[axis] : size);
  }
  return {{call.dtype("x"), shape}};
}

Types resample(const Call& call) {
  warping_of(call);
  const Shape grid = call.shape("coordinates");
  require(grid.rank() == 4 && grid[3] == 2,
          "'coordinates' must be [batch, height, width, 2], not {}", grid);
  // Unlike a target size, a set of coordinates may be empty.
  const int64_t batch = resized_images(call, 1, 1)[0];
  require(grid[0] == batch, "'x' has {} images but 'coordinates' has {}", batch, grid[0]);
  return {{call.dtype("x"), {batch, call.shape("x")[1], grid[1], grid[2]}}};
}

Types affine(const Call& call) {
  require(warping_of(call).coordinates == Warping::Coordinates::minus_one_to_one,
          "'coordinates_mode' must be normalized_minus_one_to_one");
  const Shape shape =
      resized_images(call, call.integer("output_height"), call.integer("output_width"));
  const Shape matrix = call.shape("transform_matrix");
  require(matrix == Shape{1, 6} || matrix == Shape{shape[0], 6},
          "'transform_matrix' must be [1, 6] or [{}, 6], not {}", shape[0], matrix);
  return {{call.dtype("x"), shape}};
}

Shape crops(const Call& call) {
  cropping_of(call);
  return resized_images(call, call.integer("target_height"), call.integer("target_width"));
}

Types crop_regions(const Call& call) {
  Shape shape = crops(call);
  const Shape roi = call.shape("roi");
  require(roi.rank() == 5 && (roi == Shape{roi[0], 1, 4, 1, 1} || roi == Shape{roi[0], 1, 5, 1, 1}),
          "'roi' must be [boxes, 1, 4 or 5, 1, 1], not {}", roi);
  // A box with five numbers names its image; any other is cut from every image.
  if (roi[2] == 5) shape[0] = 1;
  shape.insert(0, roi[0]);
  return {{call.dtype("x"), shape}};
}

Types crop_boxes(const Call& call) {
  Shape shape = crops(call);
  const Shape boxes = call.shape("boxes");
  require(boxes.rank() == 2 && boxes[1] == 4, "'boxes' must be [boxes, 4], not {}", boxes);
  if (call.has("box_indices")) {
    require(call.shape("box_indices") == Shape{boxes[0]}, "'box_indices' must be [{}], not {}",
            boxes[0], call.shape("box_indices"));
  } else {
    require(boxes[0] <= shape[0], "{} boxes in {} images need 'box_indices'", boxes[0], shape[0]);
  }
  shape[0] = boxes[0];
  return {{call.dtype("x"), shape}};
}

}  // namespace

// Signatures must be literals, so the parts that several share are macros.
#define RUSSET_SCALES                                         \
  "x: fp16|fp32, scale_factor_height: fp32|int32 const = 1, " \
  "scale_factor_width: fp32|int32 const = 1"
#define RUSSET_WARPING                                                                        \
  "sampling_mode: string const, padding_mode: string const, padding_value: fp16|fp32 const, " \
  "coordinates_mode: string const, align_corners: bool const"
#define RUSSET_CROPPING                                                         \
  "target_height: int32 const = 1, target_width: int32 const = 1, "             \
  "normalized_coordinates: bool const = false, spatial_scale: fp32 const = 1, " \
  "box_coordinate_mode: string const = CORNERS_HEIGHT_FIRST, "                  \
  "sampling_mode: string const = DEFAULT"

void define_resampling_ops(Registry& registry) {
  registry.add("upsample_nearest_neighbor", ios15, RUSSET_SCALES, upsample);
  registry.add("upsample_bilinear", ios15, RUSSET_SCALES ", align_corners: bool const = true",
               upsample);
  registry.add("upsample_bilinear", ios16,
               RUSSET_SCALES ", align_corners: bool const = true, half_pixel_centers?: bool const",
               upsample);
  registry.add("resize_nearest_neighbor", ios15,
               "x: fp16|fp32, target_size_height: int32 const, target_size_width: int32 const",
               resize_to_target);
  registry.add("resize_bilinear", ios15,
               "x: fp16|fp32, target_size_height: int32 const = 1, "
               "target_size_width: int32 const = 1, sampling_mode: string const = DEFAULT",
               resize_to_target);
  registry.add("resize", ios17,
               "x: fp16|fp32|int32, shape: int16|int32|uint16|uint32 known, "
               "resized_dims: uint32 const, interpolation_mode: string const = LINEAR, "
               "sampling_mode: string const = DEFAULT",
               resize);

  registry.add("resample", ios15, "x: fp16|fp32, coordinates: fp32|int32, " RUSSET_WARPING,
               resample);
  registry.add("resample", ios16, "x: fp16|fp32, coordinates: fp16|fp32|int32, " RUSSET_WARPING,
               resample);
  registry.add(
      "resample", ios17,
      "x: fp16|fp32, coordinates: fp16|fp32|int8|int16|int32|uint8|uint16, " RUSSET_WARPING,
      resample);
  registry.add("affine", ios15,
               "x: fp16|fp32, transform_matrix: fp16|fp32, output_height: int32 const, "
               "output_width: int32 const, " RUSSET_WARPING,
               affine);

  registry.add("crop_resize", ios15, "x: fp16|fp32, roi: fp16|fp32, " RUSSET_CROPPING,
               crop_regions);
  registry.add("crop_resize", ios16,
               "x: fp16|fp32, roi: fp16|fp32, " RUSSET_CROPPING ", pad_value: fp16|fp32 const = 0",
               crop_regions);
  registry.add("crop_resize", ios17,
               "x: fp16|fp32, boxes: fp16|fp32|uint16, box_indices?: int32|uint16, " RUSSET_CROPPING
               ", pad_value: fp16|fp32 const = 0",
               crop_boxes);

  for (const char* op : {"upsample_bilinear", "upsample_nearest_neighbor"}) {
    registry.traits(op).keeps_error_small = true;
    registry.traits(op).commutes_with_scales = [](const Call& call, int axis) {
      return axis == 1 && call.output_shape().rank() > 3;
    };
  }
}

}  // namespace russet::ops
