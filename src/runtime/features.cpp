#include "runtime/features.h"

#include <algorithm>
#include <cmath>

#include "base/convert.h"
#include "base/fail.h"
#include "base/strided.h"
#include "base/suggest.h"
#include "ir/image.h"
#include "russet/internal/text.h"

namespace russet::runtime {
namespace {

bool is_allowed(const Shape& shape, const FeatureDescription& description) {
  const std::vector<Shape>& enumerated = description.enumerated_shapes;
  if (!enumerated.empty()) {
    return std::find(enumerated.begin(), enumerated.end(), shape) != enumerated.end();
  }
  const std::vector<SizeRange>& ranges = description.size_ranges;
  if (ranges.empty()) return description.shape.rank() == 0 || shape == description.shape;
  return std::equal(shape.begin(), shape.end(), ranges.begin(), ranges.end(),
                    [](int64_t size, const SizeRange& range) {
                      return size >= range.min &&
                             (range.max == SizeRange::kUnbounded || size <= range.max);
                    });
}

TensorView with_rank(TensorView view, int rank) {
  while (view.shape.rank() < rank) {
    view.shape.insert(0, 1);
    view.strides.insert(0, 0);
  }
  while (view.shape.rank() > rank && view.shape[0] == 1) {
    view.shape.erase(0);
    view.strides.erase(0);
  }
  return view;
}

bool is_row_major(const TensorView& view) {
  const StridedWalk<1> walk(view.shape, {view.strides});
  return walk.rows() == 1 && (walk.row_length() == 1 || walk.row_steps()[0] == 1);
}

/// Throws for a value that an integer input cannot hold, since converting would hide it.
void check_integers(const TensorView& array, const InputTarget& target) {
  if (is_float(target.dtype) || target.dtype == DType::boolean || array.dtype == target.dtype) {
    return;
  }
  if (bit_width(array.dtype) < 8) fail(ErrorCode::bad_data, "an input cannot be {}", array.dtype);
  const IntegerRange range = range_of(bit_width(target.dtype) < 32 ? target.dtype : DType::int32);
  StridedWalk<1>(array.shape, {array.strides}).for_elements([&](const auto& offsets) {
    const auto* element =
        static_cast<const std::byte*>(array.data) + offsets[0] * (bit_width(array.dtype) / 8);
    double value = 0;
    convert({element, array.dtype}, {&value, DType::fp64});
    if (!(value >= static_cast<double>(range.min) && value <= static_cast<double>(range.max))) {
      fail(ErrorCode::bad_data, "the input '{}' holds {}, which does not fit in {}",
           target.description.name, value, target.dtype);
    }
  });
}

void fill_slot(const TensorView& array, const InputTarget& target) {
  check_integers(array, target);
  const DType dtype = backend::compute_dtype(target.dtype);
  if (array.dtype == dtype && !target.round_to_half && is_row_major(array)) {
    return target.slot.borrow(array.data, array.shape);
  }
  void* data = target.slot.resize(array.shape);
  target.backend.copy(array, MutableTensorView::row_major(data, dtype, array.shape));
  if (target.round_to_half) {
    target.backend.round_to_half(static_cast<float*>(data), array.shape.count());
  }
}

/// Interleaved RGB or grey pixels, seen as the [1, C, H, W] that a function has.
template <typename Pointee>
BasicTensorView<Pointee> as_planes(Pointee* pixels, DType dtype, const Shape& shape,
                                   ColorSpace color_space) {
  const int64_t channels = shape[2];
  BasicTensorView<Pointee> planes{
      pixels, dtype, {1, channels, shape[0], shape[1]}, {0, 1, shape[1] * channels, channels}};
  if (color_space == ColorSpace::bgr) {
    using Byte = std::conditional_t<std::is_const_v<Pointee>, const std::byte, std::byte>;
    planes.data = static_cast<Byte*>(pixels) + byte_size(dtype, channels - 1);
    planes.strides[1] = -1;
  }
  return planes;
}

void load_image(const Tensor& pixels, const InputTarget& target) {
  const FeatureDescription& description = target.description;
  const Shape& shape = pixels.shape();
  if (shape.rank() != 3 || shape[2] != ir::channels_of(description.color_space)) {
    fail(ErrorCode::bad_data,
         "the image '{}' has pixels of shape {}, but needs [height, width, {}]", description.name,
         shape, ir::channels_of(description.color_space));
  }
  if (!is_allowed(shape.slice(0, 2), description)) {
    fail(ErrorCode::bad_data, "the image '{}' has the height and width {}, but the model takes {}",
         description.name, shape.slice(0, 2), format_shapes(description));
  }
  fill_slot(
      as_planes<const void>(pixels.bytes().data(), pixels.dtype(), shape, description.color_space),
      target);
}

Image make_image(const TensorView& tensor, const FeatureDescription& description) {
  const TensorView planes = with_rank(tensor, 4);
  require(planes.shape.rank() == 4 && planes.shape[0] == 1 &&
              planes.shape[1] == ir::channels_of(description.color_space),
          "the image '{}' cannot be made from the shape {}", description.name, tensor.shape);
  Tensor pixels(DType::fp32, {planes.shape[2], planes.shape[3], planes.shape[1]});
  convert(planes, as_planes<void>(pixels.mutable_bytes().data(), DType::fp32, pixels.shape(),
                                  description.color_space));
  if (description.color_space == ColorSpace::grey_fp16) return {pixels};
  for (float& value : pixels.mutable_values<float>()) {
    value = std::clamp(std::round(value), 0.0F, 255.0F);
  }
  return {pixels.as(DType::uint8)};
}

}  // namespace

FeatureIndex::FeatureIndex(const std::vector<FeatureDescription>& features, std::string_view role)
    : features_(features), role_(role) {
  for (size_t i = 0; i < features.size(); ++i) indices_.emplace(features[i].name, i);
}

size_t FeatureIndex::index_of(std::string_view name) const {
  if (const auto found = indices_.find(name); found != indices_.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(features_.size());
  for (const FeatureDescription& feature : features_) names.push_back(feature.name);
  fail(ErrorCode::bad_data, "the model has no {} '{}'; {}", role_, name, suggest(name, names));
}

void load_input(const TensorView& array, const InputTarget& target) {
  const FeatureDescription& description = target.description;
  if (description.kind == FeatureKind::image) {
    fail(ErrorCode::bad_data, "the input '{}' must be an image, not an array", description.name);
  }
  if (array.strides.rank() != array.shape.rank() || !array.shape.is_fixed()) {
    fail(ErrorCode::bad_argument, "the input '{}' has the shape {} and the strides {}",
         description.name, array.shape, array.strides);
  }
  const int rank = description.shape.rank() > 0 ? description.shape.rank() : array.shape.rank();
  const TensorView fitted = is_allowed(array.shape, description) ? array : with_rank(array, rank);
  if (!is_allowed(fitted.shape, description)) {
    fail(ErrorCode::bad_data, "the input '{}' has the shape {}, but the model takes {}",
         description.name, array.shape, format_shapes(description));
  }
  fill_slot(fitted, target);
}

void load_input(const Feature& feature, const InputTarget& target) {
  const bool wants_image = target.description.kind == FeatureKind::image;
  if (const auto* image = std::get_if<Image>(&feature); image != nullptr && wants_image) {
    load_image(image->pixels, target);
  } else if (const auto* array = std::get_if<Tensor>(&feature)) {
    load_input(array->view(), target);
  } else if (const auto* integer = std::get_if<int64_t>(&feature)) {
    load_input(TensorView{integer, DType::int64}, target);
  } else if (const auto* real = std::get_if<double>(&feature)) {
    load_input(TensorView{real, DType::fp64}, target);
  } else {
    fail(ErrorCode::bad_data, "the input '{}' must be {}", target.description.name,
         wants_image ? "an image" : "an array");
  }
}

void load_default(const InputTarget& target) {
  const FeatureDescription& description = target.description;
  if (!description.optional || description.kind != FeatureKind::array) {
    fail(ErrorCode::bad_data, "the input '{}' is missing", description.name);
  }
  const double value = description.default_value.value_or(0);
  fill_slot({&value, DType::fp64, description.shape, Shape::filled(description.shape.rank(), 0)},
            target);
}

Feature make_output(const TensorView& tensor, const FeatureDescription& description) {
  if (description.kind == FeatureKind::image) return make_image(tensor, description);
  const TensorView source = with_rank(tensor, std::max(tensor.shape.rank(), 1));
  Tensor array(description.dtype == DType::fp16 ? DType::fp32 : description.dtype, source.shape);
  convert(source, array.mutable_view());
  if (description.kind == FeatureKind::real && array.count() == 1) {
    return array.as(DType::fp64).values<double>()[0];
  }
  return array;
}

void copy_output(TensorView tensor, const MutableTensorView& buffer, std::string_view name,
                 backend::Backend& backend) {
  if (tensor.shape.rank() == 0) tensor = with_rank(tensor, buffer.shape.rank());
  if (tensor.shape != buffer.shape || buffer.strides.rank() != buffer.shape.rank()) {
    fail(ErrorCode::bad_argument, "the output '{}' has the shape {}, but its buffer has {}", name,
         tensor.shape, buffer.shape);
  }
  backend.copy(tensor, buffer);
}

}  // namespace russet::runtime
