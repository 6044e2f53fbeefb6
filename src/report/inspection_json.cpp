#include "report/json.h"
#include "russet/inspect.h"
#include "russet/internal/reports.h"

namespace russet {
namespace {

Json json_of(const Shape& shape);
Json json_of(const SizeRange& range);
Json json_of(const FeatureDescription& feature);
Json json_of(const Interface& interface);
Json json_of(const WeightGroup& group);

template <typename T>
Json json_of(const std::vector<T>& items) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(json_of(item));
  return array;
}

Json json_of(const Shape& shape) { return std::vector<int64_t>(shape.begin(), shape.end()); }

Json json_of(const SizeRange& range) {
  return Json::array({range.min, range.max == SizeRange::kUnbounded ? Json() : Json(range.max)});
}

Json json_of(const FeatureDescription& feature) {
  const FeatureKind kind = feature.kind;
  const bool has_dtype = kind == FeatureKind::array || kind == FeatureKind::state ||
                         kind == FeatureKind::sequence || kind == FeatureKind::dictionary;
  return {
      {"name", feature.name},
      {"summary", feature.summary},
      {"kind", to_string(kind)},
      {"dtype", has_dtype ? Json(dtype_name(feature.dtype)) : Json()},
      {"shape", json_of(feature.shape)},
      {"enumerated_shapes", json_of(feature.enumerated_shapes)},
      {"size_ranges", json_of(feature.size_ranges)},
      {"color_space", kind == FeatureKind::image ? Json(to_string(feature.color_space)) : Json()},
      {"optional", feature.optional},
      {"default_value", feature.default_value ? Json(*feature.default_value) : Json()},
  };
}

Json json_of(const Interface& interface) {
  return {
      {"function", interface.function},         {"inputs", json_of(interface.inputs)},
      {"outputs", json_of(interface.outputs)},  {"states", json_of(interface.states)},
      {"label_output", interface.label_output}, {"scores_output", interface.scores_output},
  };
}

Json json_of(const Metadata& metadata) {
  return {
      {"summary", metadata.summary},
      {"version", metadata.version},
      {"author", metadata.author},
      {"license", metadata.license},
      {"user_defined", metadata.user_defined},
  };
}

Json json_of(const WeightGroup& group) {
  return {
      {"compression", group.compression},
      {"dtype", dtype_name(group.dtype)},
      {"tensors", group.tensors},
      {"bytes", group.bytes},
  };
}

}  // namespace

std::string to_json(const Interface& interface) { return text_of(json_of(interface)); }

std::string to_json(const Metadata& metadata) { return text_of(json_of(metadata)); }

std::string to_json(const Inspection& inspection) {
  return text_of({
      {"version", kJsonVersion},
      {"kind", inspection.kind},
      {"stages", inspection.stages},
      {"specification_version", inspection.specification_version},
      {"minimum_os", inspection.minimum_os},
      {"default_function", inspection.description.default_function},
      {"interfaces", json_of(inspection.description.interfaces)},
      {"metadata", json_of(inspection.description.metadata)},
      {"ops", inspection.ops},
      {"weights", json_of(inspection.weights)},
      {"unsupported", inspection.unsupported},
  });
}

std::string_view to_string(FeatureKind kind) {
  constexpr std::string_view kNames[] = {"array",  "image",      "int64",    "real",
                                         "string", "dictionary", "sequence", "state"};
  return kNames[static_cast<size_t>(kind)];
}

std::string_view to_string(ColorSpace space) {
  constexpr std::string_view kNames[] = {"rgb", "bgr", "grey", "grey_fp16"};
  return kNames[static_cast<size_t>(space)];
}

}  // namespace russet
