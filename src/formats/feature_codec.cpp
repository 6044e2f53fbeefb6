#include "formats/feature_codec.h"

#include <cmath>

#include "base/fail.h"
#include "formats/protobuf.h"
#include "formats/schema.h"

namespace russet::formats {
namespace {

namespace array = field::array_feature_type;
namespace image = field::image_feature_type;

constexpr Code<FeatureKind> kKindFields[] = {
    {FeatureKind::int64, field::feature_type::kInt64Type},
    {FeatureKind::real, field::feature_type::kDoubleType},
    {FeatureKind::string, field::feature_type::kStringType},
    {FeatureKind::image, field::feature_type::kImageType},
    {FeatureKind::array, field::feature_type::kMultiArrayType},
    {FeatureKind::dictionary, field::feature_type::kDictionaryType},
    {FeatureKind::sequence, field::feature_type::kSequenceType},
    {FeatureKind::state, field::feature_type::kStateType},
};
constexpr Code<DType> kArrayTypes[] = {
    {DType::fp16, array::kFloat16}, {DType::fp32, array::kFloat32}, {DType::fp64, array::kDouble},
    {DType::int8, array::kInt8},    {DType::int32, array::kInt32},
};
constexpr Code<ColorSpace> kColorSpaces[] = {
    {ColorSpace::grey, image::kGrayscale},
    {ColorSpace::rgb, image::kRgb},
    {ColorSpace::bgr, image::kBgr},
    {ColorSpace::grey_fp16, image::kGrayscaleFloat16},
};

Shape checked_shape(const Shape& shape, const FeatureDescription& feature) {
  for (const int64_t size : shape) {
    require(size >= Shape::kUnknown, "'{}' declares the shape {}", feature.name, shape);
  }
  return shape;
}

SizeRange decode_range(std::string_view encoded, const FeatureDescription& feature) {
  Message message(encoded);
  const int64_t min = message.integer(field::size_range::kLowerBound);
  const int64_t max = message.integer(field::size_range::kUpperBound);
  require(min >= 0, "'{}' declares a size that does not fit in 64 bits", feature.name);
  return {min, max < 0 ? SizeRange::kUnbounded : max};
}

std::string encode_range(const SizeRange& range) {
  return MessageWriter()
      .integer(field::size_range::kLowerBound, range.min)
      .integer(field::size_range::kUpperBound, range.max)
      .take();
}

void decode_array(Message& type, FeatureDescription& feature) {
  const int64_t code = type.integer(array::kDataType);
  const std::optional<DType> dtype = value_of(kArrayTypes, code);
  if (!dtype) {
    fail(ErrorCode::unsupported, "'{}' has the unknown array type {}", feature.name, code);
  }
  feature.dtype = *dtype;
  feature.shape = checked_shape(Shape(type.integers(array::kShape)), feature);
  for (const std::string_view shape :
       type.message(array::kEnumeratedShapes).repeated(field::enumerated_shapes::kShapes)) {
    feature.enumerated_shapes.push_back(
        checked_shape(Shape(Message(shape).integers(field::shape::kShape)), feature));
  }
  for (const std::string_view range :
       type.message(array::kShapeRange).repeated(field::shape_range::kSizeRanges)) {
    feature.size_ranges.push_back(decode_range(range, feature));
  }
  if (type.has(array::kIntDefaultValue)) {
    feature.default_value = type.integer(array::kIntDefaultValue);
  }
  if (type.has(array::kFloatDefaultValue)) {
    feature.default_value = type.fp32(array::kFloatDefaultValue);
  }
  if (type.has(array::kDoubleDefaultValue)) {
    feature.default_value = type.fp64(array::kDoubleDefaultValue);
  }
}

MessageWriter encode_array(const FeatureDescription& feature) {
  const std::optional<int> code = code_of(kArrayTypes, feature.dtype);
  require(code.has_value(), "'{}' cannot be an array of {}", feature.name, feature.dtype);
  MessageWriter type;
  type.integers(array::kShape, feature.shape).integer(array::kDataType, *code);

  MessageWriter choices;
  for (const Shape& shape : feature.enumerated_shapes) {
    choices.message(field::enumerated_shapes::kShapes,
                    MessageWriter().integers(field::shape::kShape, shape));
  }
  type.text(array::kEnumeratedShapes, choices.take());
  MessageWriter ranges;
  for (const SizeRange& range : feature.size_ranges) {
    ranges.bytes(field::shape_range::kSizeRanges, encode_range(range));
  }
  type.text(array::kShapeRange, ranges.take());

  if (!feature.default_value) return type;
  const double value = *feature.default_value;
  if (is_integer(feature.dtype)) return type.varint(array::kIntDefaultValue, std::llround(value));
  if (feature.dtype == DType::fp64) return type.fp64(array::kDoubleDefaultValue, value);
  return type.fp32(array::kFloatDefaultValue, static_cast<float>(value));
}

Shape decode_image_size(Message& size, const FeatureDescription& feature) {
  return checked_shape({size.integer(image::kHeight), size.integer(image::kWidth)}, feature);
}

MessageWriter encode_image_size(const Shape& size) {
  if (size.rank() != 2) return {};
  return MessageWriter().integer(image::kWidth, size[1]).integer(image::kHeight, size[0]);
}

void decode_image(Message& type, FeatureDescription& feature) {
  const int64_t code = type.integer(image::kColorSpace);
  const std::optional<ColorSpace> color_space = value_of(kColorSpaces, code);
  if (!color_space) {
    fail(ErrorCode::unsupported, "'{}' has the unknown color space {}", feature.name, code);
  }
  feature.color_space = *color_space;
  feature.shape = decode_image_size(type, feature);
  if (feature.shape == Shape{0, 0}) feature.shape = {};
  for (const std::string_view encoded :
       type.message(image::kEnumeratedSizes).repeated(field::enumerated_image_sizes::kSizes)) {
    Message size(encoded);
    feature.enumerated_shapes.push_back(decode_image_size(size, feature));
  }
  if (type.has(image::kImageSizeRange)) {
    Message ranges = type.message(image::kImageSizeRange);
    feature.size_ranges = {
        decode_range(ranges.bytes(field::image_size_range::kHeightRange), feature),
        decode_range(ranges.bytes(field::image_size_range::kWidthRange), feature)};
  }
}

MessageWriter encode_image(const FeatureDescription& feature) {
  MessageWriter type = encode_image_size(feature.shape);
  type.integer(image::kColorSpace, code_of(kColorSpaces, feature.color_space).value());
  MessageWriter choices;
  for (const Shape& size : feature.enumerated_shapes) {
    choices.message(field::enumerated_image_sizes::kSizes, encode_image_size(size));
  }
  type.text(image::kEnumeratedSizes, choices.take());
  if (feature.size_ranges.size() == 2) {
    type.message(
        image::kImageSizeRange,
        MessageWriter()
            .bytes(field::image_size_range::kWidthRange, encode_range(feature.size_ranges[1]))
            .bytes(field::image_size_range::kHeightRange, encode_range(feature.size_ranges[0])));
  }
  return type;
}

/// Reads the choice between two empty messages that stand for int64 and string.
DType decode_key(Message& type, int int64_field, int string_field) {
  type.bytes(int64_field);
  type.bytes(string_field);
  return type.has(int64_field) ? DType::int64 : DType::string;
}

/// Returns the unknown fields.
std::string decode_details(Message details, FeatureDescription& feature) {
  switch (feature.kind) {
    case FeatureKind::int64: feature.dtype = DType::int64; break;
    case FeatureKind::real: feature.dtype = DType::fp64; break;
    case FeatureKind::string: feature.dtype = DType::string; break;
    case FeatureKind::image: decode_image(details, feature); break;
    case FeatureKind::array: decode_array(details, feature); break;
    case FeatureKind::state: {
      Message wrapped = details.message(field::state_feature_type::kArrayType);
      decode_array(wrapped, feature);
      break;
    }
    case FeatureKind::dictionary:
      feature.dtype = decode_key(details, field::dictionary_feature_type::kInt64KeyType,
                                 field::dictionary_feature_type::kStringKeyType);
      break;
    case FeatureKind::sequence:
      feature.dtype = decode_key(details, field::sequence_feature_type::kInt64Type,
                                 field::sequence_feature_type::kStringType);
      if (details.has(field::sequence_feature_type::kSizeRange)) {
        feature.size_ranges = {
            decode_range(details.bytes(field::sequence_feature_type::kSizeRange), feature)};
      }
      break;
  }
  return details.rest();
}

MessageWriter encode_details(const FeatureDescription& feature) {
  const bool integers = feature.dtype == DType::int64;
  MessageWriter details;
  switch (feature.kind) {
    case FeatureKind::image: return encode_image(feature);
    case FeatureKind::array: return encode_array(feature);
    case FeatureKind::state:
      return details.message(field::state_feature_type::kArrayType, encode_array(feature));
    case FeatureKind::dictionary:
      return details.bytes(integers ? field::dictionary_feature_type::kInt64KeyType
                                    : field::dictionary_feature_type::kStringKeyType,
                           {});
    case FeatureKind::sequence:
      details.bytes(integers ? field::sequence_feature_type::kInt64Type
                             : field::sequence_feature_type::kStringType,
                    {});
      if (feature.size_ranges.empty()) return details;
      return details.bytes(field::sequence_feature_type::kSizeRange,
                           encode_range(feature.size_ranges[0]));
    default: return details;
  }
}

/// A feature, and the unknown fields of each of the three messages that hold it.
struct DecodedFeature {
  FeatureDescription feature;
  std::string rest;
  std::string type_rest;
  std::string details_rest;
};

DecodedFeature decode(std::string_view encoded) {
  Message message(encoded);
  FeatureDescription feature;
  feature.name = message.text(field::feature_description::kName);
  feature.summary = message.text(field::feature_description::kShortDescription);
  Message type = message.message(field::feature_description::kType);
  feature.optional = type.integer(field::feature_type::kIsOptional) != 0;
  for (const auto& [kind, number] : kKindFields) {
    if (!type.has(number)) continue;
    feature.kind = kind;
    const std::string details_rest = decode_details(type.message(number), feature);
    return {feature, message.rest(), type.rest(), details_rest};
  }
  fail(ErrorCode::bad_model, "'{}' has no known type", feature.name);
}

}  // namespace

FeatureDescription decode_feature(std::string_view encoded) { return decode(encoded).feature; }

std::string encode_feature(const FeatureDescription& feature, std::string_view original) {
  DecodedFeature old;
  if (!original.empty()) {
    old = decode(original);
    if (old.feature == feature) return std::string(original);
  }
  MessageWriter details = encode_details(feature);
  if (old.feature.kind == feature.kind) details.fields(old.details_rest);
  MessageWriter type;
  type.message(code_of(kKindFields, feature.kind).value(), details)
      .integer(field::feature_type::kIsOptional, feature.optional ? 1 : 0)
      .fields(old.type_rest);
  return MessageWriter()
      .text(field::feature_description::kName, feature.name)
      .text(field::feature_description::kShortDescription, feature.summary)
      .message(field::feature_description::kType, type)
      .fields(old.rest)
      .take();
}

}  // namespace russet::formats
