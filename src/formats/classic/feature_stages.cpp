#include <algorithm>
#include <cmath>

#include "formats/classic/readers.h"

namespace russet::formats::classic {
namespace {

constexpr int kEntryKey = 1;
constexpr int kEntryValue = 2;

ir::Key read_key(Message& message, int number, bool is_text) {
  return is_text ? ir::Key(message.text(number)) : ir::Key(message.integer(number));
}

ir::FeatureVectorizer read_vectorizer(Message& body, const Interface& interface) {
  ir::FeatureVectorizer stage;
  for (const std::string_view encoded : body.repeated(field::feature_vectorizer::kInputList)) {
    Message column(encoded);
    const std::string name = column.text(field::input_column::kInputColumn);
    const int64_t width = column.integer(field::input_column::kInputDimensions);
    require(width > 0 && width <= INT32_MAX, "it gives '{}' {} places", name, width);
    require(std::ranges::count(interface.inputs, name, &FeatureDescription::name) > 0,
            "it reads '{}', which is not among its inputs", name);
    stage.inputs.emplace_back(name, width);
  }
  return stage;
}

ir::DictionaryVectorizer read_categories(Message& body, int string_field, int int64_field) {
  const std::optional<ir::Labels> keys = read_labels(body, string_field, int64_field);
  require(keys.has_value(), "it has no categories");
  ir::DictionaryVectorizer stage{.width = static_cast<int64_t>(ir::count_of(*keys))};
  for (int64_t i = 0; i < stage.width; ++i) stage.index_of.emplace(ir::key_at(*keys, i), i);
  return stage;
}

ir::Scaler read_scaler(Message& body, const Interface& interface) {
  ir::Scaler stage{body.doubles(field::scaler::kShiftValue),
                   body.doubles(field::scaler::kScaleValue)};
  if (stage.shifts.empty()) stage.shifts = {0};
  if (stage.scales.empty()) stage.scales = {1};
  for (const size_t count : {stage.shifts.size(), stage.scales.size()}) {
    if (count > 1) require_width(interface, static_cast<int64_t>(count), true);
  }
  return stage;
}

template <typename Label>
Scores read_dictionary(Message map) {
  std::vector<Label> labels;
  std::vector<double> values;
  for (const std::string_view encoded : map.repeated(field::string_to_double_map::kMap)) {
    Message entry(encoded);
    labels.push_back(std::get<Label>(read_key(entry, kEntryKey, !std::is_integral_v<Label>)));
    values.push_back(entry.fp64(kEntryValue));
  }
  return {std::move(labels), std::move(values)};
}

Feature read_imputed_value(Message& body) {
  using enum field::imputer::Field;
  const auto as_vector = []<typename Number>(const std::vector<Number>& numbers) {
    return Tensor::of<Number>({std::ssize(numbers)}, numbers).as(DType::fp64);
  };
  if (body.has(kImputedDoubleValue)) return body.fp64(kImputedDoubleValue);
  if (body.has(kImputedInt64Value)) return body.integer(kImputedInt64Value);
  if (body.has(kImputedStringValue)) return body.text(kImputedStringValue);
  if (body.has(kImputedDoubleArray)) {
    return as_vector(body.message(kImputedDoubleArray).doubles(field::double_vector::kVector));
  }
  if (body.has(kImputedInt64Array)) {
    return as_vector(body.message(kImputedInt64Array).integers(field::int64_vector::kVector));
  }
  if (body.has(kImputedStringDictionary)) {
    return read_dictionary<std::string>(body.message(kImputedStringDictionary));
  }
  require(body.has(kImputedInt64Dictionary), "it has no value to impute");
  return read_dictionary<int64_t>(body.message(kImputedInt64Dictionary));
}

ir::Imputer read_imputer(Message& body, const Interface& interface) {
  using enum field::imputer::Field;
  ir::Imputer stage{read_imputed_value(body), double{NAN}};
  if (body.has(kReplaceDoubleValue)) stage.marker = body.fp64(kReplaceDoubleValue);
  if (body.has(kReplaceInt64Value)) stage.marker = body.integer(kReplaceInt64Value);
  if (body.has(kReplaceStringValue)) stage.marker = body.text(kReplaceStringValue);
  const FeatureKind kind = interface.inputs[0].kind;
  require((kind == FeatureKind::string) == std::holds_alternative<std::string>(stage.value) &&
              (kind == FeatureKind::dictionary) == std::holds_alternative<Scores>(stage.value),
          "the value that it imputes is not of its input's type");
  if (const auto* values = std::get_if<Tensor>(&stage.value)) {
    require_width(interface, values->count(), true);
  }
  return stage;
}

ir::CategoricalMapping read_mapping(Message& body) {
  using enum field::categorical_mapping::Field;
  const bool takes_text = body.has(kStringToInt64Map);
  require(takes_text || body.has(kInt64ToStringMap), "it has no mapping");
  require(!body.has(takes_text ? kStrValue : kInt64Value),
          "its value for what is unknown is not of its output's type");
  ir::CategoricalMapping stage;
  for (const std::string_view encoded :
       body.message(takes_text ? kStringToInt64Map : kInt64ToStringMap)
           .repeated(field::string_to_int64_map::kMap)) {
    Message entry(encoded);
    stage.mapped[read_key(entry, kEntryKey, takes_text)] =
        read_key(entry, kEntryValue, !takes_text);
  }
  const int fallback = takes_text ? kInt64Value : kStrValue;
  if (body.has(fallback)) stage.if_unknown = read_key(body, fallback, !takes_text);
  return stage;
}

ir::ArrayExtractor read_extractor(Message& body, const Interface& interface) {
  ir::ArrayExtractor stage{body.integers(field::array_feature_extractor::kExtractIndex)};
  for (const int64_t index : stage.indices) {
    require(index >= 0 && index < INT32_MAX, "it extracts the index {}", index);
    require_width(interface, index + 1, false);
  }
  return stage;
}

}  // namespace

std::optional<ir::ClassicParameters> read_feature_stage(int field, Message body,
                                                        const Interface& interface) {
  using enum field::model::Field;
  using Norm = ir::Normalizer::Norm;
  constexpr Code<Norm> kNorms[] = {{Norm::max, field::normalizer::kLMax},
                                   {Norm::l1, field::normalizer::kL1},
                                   {Norm::l2, field::normalizer::kL2}};
  require(interface.outputs.size() == 1, "it has {} outputs, not 1", interface.outputs.size());
  if (field == kFeatureVectorizer) return {{read_vectorizer(body, interface)}};
  require(interface.inputs.size() == 1, "it has {} inputs, not 1", interface.inputs.size());
  switch (field) {
    case kDictVectorizer:
      return {{read_categories(body, field::dict_vectorizer::kStringToIndex,
                               field::dict_vectorizer::kInt64ToIndex)}};
    case kOneHotEncoder: {
      using namespace field::one_hot_encoder;
      return {{ir::OneHotEncoder{read_categories(body, kStringCategories, kInt64Categories),
                                 body.integer(kHandleUnknown) == kIgnoreUnknown}}};
    }
    case kScaler: return {{read_scaler(body, interface)}};
    case kNormalizer:
      return {{ir::Normalizer{known(kNorms, body.integer(field::normalizer::kNormType), "norm")}}};
    case kImputer: return {{read_imputer(body, interface)}};
    case kCategoricalMapping: return {{read_mapping(body)}};
    default: return {{read_extractor(body, interface)}};
  }
}

}  // namespace russet::formats::classic
