#include "formats/classic/readers.h"

#include <numeric>

#include "base/arithmetic.h"

namespace russet::formats::classic {

std::optional<ir::ClassicParameters> read(int field, std::string_view body,
                                          const Interface& interface) {
  using enum field::model::Field;
  switch (field) {
    case kTreeEnsembleRegressor:
    case kTreeEnsembleClassifier:
      return {{read_trees(Message(body), interface, field == kTreeEnsembleClassifier)}};
    case kGlmRegressor:
    case kGlmClassifier: return {{read_linear(Message(body), interface, field == kGlmClassifier)}};
    case kSupportVectorRegressor:
    case kSupportVectorClassifier:
      return {{read_support_vectors(Message(body), interface, field == kSupportVectorClassifier)}};
    case kKNearestNeighborsClassifier: return {{read_neighbors(Message(body), interface)}};
    case kItemSimilarityRecommender: return {{read_recommender(Message(body))}};
    case kIdentity: return {{ir::Identity()}};
    case kFeatureVectorizer:
    case kDictVectorizer:
    case kOneHotEncoder:
    case kScaler:
    case kNormalizer:
    case kImputer:
    case kCategoricalMapping:
    case kArrayFeatureExtractor: return read_feature_stage(field, Message(body), interface);
    default: return std::nullopt;
  }
}

std::optional<ir::Labels> read_labels(Message& body, int string_field, int int64_field) {
  if (body.has(string_field))
    return body.message(string_field).texts(field::string_vector::kVector);
  if (body.has(int64_field))
    return body.message(int64_field).integers(field::int64_vector::kVector);
  return std::nullopt;
}

ir::Labels read_classes(Message& body, size_t count_if_unnamed) {
  using enum field::tree_ensemble_classifier::Field;
  std::optional<ir::Labels> named = read_labels(body, kStringClassLabels, kInt64ClassLabels);
  if (named && ir::count_of(*named) > 0) return std::move(*named);
  std::vector<int64_t> numbers(count_if_unnamed);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::optional<int64_t> input_width(const Interface& interface) {
  int64_t width = 0;
  for (const FeatureDescription& input : interface.inputs) {
    const bool is_number = input.kind == FeatureKind::real || input.kind == FeatureKind::int64;
    const bool is_fixed = input.kind == FeatureKind::array && input.shape.rank() > 0 &&
                          input.shape.is_fixed() && input.size_ranges.empty() &&
                          input.enumerated_shapes.empty();
    if (!is_number && !is_fixed) return std::nullopt;
    width = checked_add(width, input.shape.count());
  }
  return width;
}

void require_width(const Interface& interface, int64_t width, bool exactly) {
  const int64_t given = input_width(interface).value_or(width);
  require(exactly ? given == width : given >= width, "it reads {} numbers, but its inputs hold {}",
          width, given);
}

}  // namespace russet::formats::classic
