#include "formats/compiled/records.h"

#include <cstring>
#include <utility>

#include "base/fail.h"
#include "formats/description_codec.h"
#include "formats/json_file.h"
#include "formats/neural_network/schema.h"
#include "formats/utf8.h"

namespace russet::formats {
namespace {

using nlohmann::json;
using namespace std::string_view_literals;

/// Takes little-endian numbers and counted strings off the front of coremldata.bin.
class ArchiveReader {
 public:
  explicit ArchiveReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(uint64_t size) {
    require(size <= rest_.size(), "{} is cut short", kArchiveFile);
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  template <typename Number>
  Number number() {
    Number value = 0;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }
  std::string_view counted() { return bytes(number<uint64_t>()); }
  std::string text() { return std::string(checked_utf8(counted())); }

 private:
  std::string_view rest_;
};

ir::Constant labels_of(std::vector<std::string> names, const std::vector<int64_t>& numbers) {
  if (!numbers.empty()) return ir::Constant(Tensor::of<int64_t>({std::ssize(numbers)}, numbers));
  const Shape shape = {std::ssize(names)};
  return {shape, std::move(names)};
}

/// The tags are the numbers that these fields have in a NeuralNetworkClassifier.
void decode_classifier(ArchiveReader& in, CompiledRecord& record) {
  constexpr uint32_t kClassifier = field::model::kNeuralNetworkClassifier;
  constexpr uint64_t kStrings = field::neural_network_classifier::kStringClassLabels;
  constexpr uint64_t kIntegers = field::neural_network_classifier::kInt64ClassLabels;
  if (in.number<uint32_t>() != kClassifier) return;
  in.number<uint32_t>();
  const auto tag = in.number<uint64_t>();
  if (tag != kStrings && tag != kIntegers) return;
  std::vector<std::string> names;
  std::vector<int64_t> numbers;
  for (auto left = in.number<uint64_t>(); left > 0; --left) {
    tag == kStrings ? names.push_back(in.text()) : numbers.push_back(in.number<int64_t>());
  }
  record.labels = labels_of(std::move(names), numbers);
  record.probabilities = in.text();
}

template <typename T>
using Named = std::pair<std::string_view, T>;

constexpr Named<FeatureKind> kKinds[] = {
    {"MultiArray", FeatureKind::array},  {"Image", FeatureKind::image},
    {"Int64", FeatureKind::int64},       {"Double", FeatureKind::real},
    {"String", FeatureKind::string},     {"Dictionary", FeatureKind::dictionary},
    {"Sequence", FeatureKind::sequence}, {"State", FeatureKind::state},
};
constexpr Named<DType> kDTypeNames[] = {
    {"Float16", DType::fp16}, {"Float32", DType::fp32},  {"Float", DType::fp32},
    {"Double", DType::fp64},  {"Int8", DType::int8},     {"Int32", DType::int32},
    {"Int64", DType::int64},  {"String", DType::string},
};
constexpr Named<ColorSpace> kColorSpaceNames[] = {
    {"RGB", ColorSpace::rgb},
    {"BGR", ColorSpace::bgr},
    {"Grayscale", ColorSpace::grey},
    {"Grayscale16Half", ColorSpace::grey_fp16},
};

template <typename T, size_t kSize>
T look_up(const Named<T> (&table)[kSize], const json& entry, const char* key) {
  const auto name = entry.at(key).get<std::string>();
  for (const Named<T>& row : table) {
    if (row.first == name) return row.second;
  }
  fail(ErrorCode::unsupported, "{} has the unknown {} '{}'", kMetadataFile, key, name);
}

/// Numbers and their lists are written inside strings, as in "[[1, 8], [3, 3]]".
json inner(const json& entry, const char* key) { return json::parse(entry.value(key, "[]")); }

Shape shape_of(const json& sizes) {
  const Shape shape(sizes.get<std::vector<int64_t>>());
  for (const int64_t size : shape) {
    require(size >= Shape::kUnknown, "{} declares the shape {}", kMetadataFile, shape);
  }
  return shape;
}

SizeRange range_from_json(const json& ends) {
  const Shape range = shape_of(ends);
  require(range.rank() == 2 && range[0] >= 0, "{} declares the range {}", kMetadataFile, range);
  return {range[0], range[1]};
}

void array_from_json(const json& entry, FeatureDescription& feature) {
  feature.dtype = look_up(kDTypeNames, entry, "dataType");
  feature.shape = shape_of(inner(entry, "shape"));
  for (const json& shape : inner(entry, "enumeratedShapes")) {
    feature.enumerated_shapes.push_back(shape_of(shape));
  }
  for (const json& range : inner(entry, "shapeRange"))
    feature.size_ranges.push_back(range_from_json(range));
}

/// The file puts widths first.
void image_from_json(const json& entry, FeatureDescription& feature) {
  const auto size_of = [](const json& width, const json& height) {
    return shape_of(json::array({height.get<int64_t>(), width.get<int64_t>()}));
  };
  feature.color_space = look_up(kColorSpaceNames, entry, "colorspace");
  feature.shape = size_of(inner(entry, "width"), inner(entry, "height"));
  for (const json& size : inner(entry, "enumeratedSizes")) {
    feature.enumerated_shapes.push_back(size_of(size.at(0), size.at(1)));
  }
  if (const json ranges = inner(entry, "sizeRange"); !ranges.empty()) {
    feature.size_ranges = {range_from_json(ranges.at(1)), range_from_json(ranges.at(0))};
  }
}

FeatureDescription feature_from_json(const json& entry) {
  FeatureDescription feature{.name = entry.at("name").get<std::string>(),
                             .summary = entry.value("shortDescription", ""),
                             .kind = look_up(kKinds, entry, "type"),
                             .optional = entry.value("isOptional", "0") == "1"};
  switch (feature.kind) {
    case FeatureKind::array:
    case FeatureKind::state: array_from_json(entry, feature); break;
    case FeatureKind::image: image_from_json(entry, feature); break;
    case FeatureKind::dictionary: feature.dtype = look_up(kDTypeNames, entry, "keyType"); break;
    case FeatureKind::sequence: feature.dtype = look_up(kDTypeNames, entry, "valueType"); break;
    default: feature.dtype = look_up(kDTypeNames, entry, "type");
  }
  return feature;
}

/// An empty list if the key is absent.
const json& list_at(const json& entry, const char* key) {
  static const json kNone = json::array();
  return entry.contains(key) ? entry.at(key) : kNone;
}

Interface interface_from_json(const json& entry, std::string function) {
  const auto features = [&](const char* key) {
    std::vector<FeatureDescription> decoded;
    for (const json& feature : list_at(entry, key)) decoded.push_back(feature_from_json(feature));
    return decoded;
  };
  return {std::move(function), features("inputSchema"), features("outputSchema"),
          features("stateSchema")};
}

/// The file does not say which outputs are a classifier's, but only those are dictionaries, strings
/// or int64.
void decode_classifier(const json& labels, CompiledRecord& record) {
  std::vector<std::string> names;
  std::vector<int64_t> numbers;
  for (const json& label : labels) {
    labels.front().is_string() ? names.push_back(label.get<std::string>())
                               : numbers.push_back(label.get<int64_t>());
  }
  record.labels = labels_of(std::move(names), numbers);
  for (Interface& interface : record.description.interfaces) {
    for (const FeatureDescription& output : interface.outputs) {
      if (output.kind == FeatureKind::dictionary) interface.scores_output = output.name;
      if (output.kind == FeatureKind::string || output.kind == FeatureKind::int64) {
        interface.label_output = output.name;
      }
    }
  }
}

CompiledRecord metadata_from_json(const json& root) {
  const json& model = root.at(0);
  CompiledRecord record{.specification_version = model.at("specificationVersion").get<int>()};
  Description& description = record.description;
  for (const json& function : list_at(model, "functions")) {
    description.interfaces.push_back(
        interface_from_json(function, function.at("name").get<std::string>()));
  }
  if (description.interfaces.empty()) description.interfaces = {interface_from_json(model, "")};
  description.default_function = model.value("defaultFunctionName", "");
  description.metadata = {model.value("shortDescription", ""), model.value("version", ""),
                          model.value("author", ""), model.value("license", "")};
  for (const auto& entry : list_at(model, "userDefinedMetadata").items()) {
    description.metadata.user_defined[entry.key()] = entry.value().get<std::string>();
  }
  if (model.contains("classLabels")) decode_classifier(model.at("classLabels"), record);
  return record;
}

}  // namespace

std::optional<CompiledRecord> decode_archive(std::string_view bytes) {
  constexpr size_t kHeaderSize = 28;
  constexpr std::string_view kLayout = "\7\0\0\0\0\0\0\0generic"sv;
  constexpr size_t kZeros = 28;
  if (bytes.size() < kHeaderSize || !bytes.substr(kHeaderSize).starts_with(kLayout)) return {};
  ArchiveReader in(bytes);
  if (in.number<uint32_t>() != field::model::kMlProgram) return {};
  in.bytes(kHeaderSize - sizeof(uint32_t) + kLayout.size());
  CompiledRecord record{.specification_version = in.number<int32_t>()};
  if (in.bytes(kZeros).find_first_not_of('\0') != std::string_view::npos) return {};
  record.encoded_description = in.counted();
  record.description = decode_description(record.encoded_description);
  decode_classifier(in, record);
  return record;
}

CompiledRecord decode_metadata_file(std::string_view text) {
  return read_json(text, kMetadataFile, metadata_from_json);
}

}  // namespace russet::formats
