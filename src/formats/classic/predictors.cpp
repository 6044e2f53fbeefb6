// Linear models, support vector machines, nearest neighbours and recommenders.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/limits.h"
#include "formats/classic/readers.h"

namespace russet::formats::classic {
namespace {

using Machine = ir::SupportVectorMachine;

constexpr Code<ir::Link> kRegressorLinks[] = {{ir::Link::none, field::glm_regressor::kNoTransform},
                                              {ir::Link::logistic, field::glm_regressor::kLogit},
                                              {ir::Link::probit, field::glm_regressor::kProbit}};
constexpr Code<ir::Link> kClassifierLinks[] = {{ir::Link::logistic, field::glm_classifier::kLogit},
                                               {ir::Link::probit, field::glm_classifier::kProbit}};

/// From messages that each hold a row as their first field.
Tensor read_matrix(const std::vector<std::string_view>& rows, DType dtype, int64_t width) {
  static_assert(int{field::float_vector::kVector} == int{field::double_vector::kVector});
  const int64_t size = bit_width(dtype) / 8;
  std::string values;
  for (const std::string_view encoded : rows) {
    const std::string row = Message(encoded).floats(field::double_vector::kVector);
    require(std::ssize(row) % size == 0 && std::ssize(row) / size == width,
            "one of its rows has {} numbers, not {}", std::ssize(row) / size, width);
    values += row;
  }
  Tensor matrix(dtype, {std::ssize(rows), width});
  std::ranges::copy(std::as_bytes(std::span(values)), matrix.mutable_bytes().begin());
  return matrix;
}

void read_kernel(Message kernel, Machine& machine) {
  using enum field::kernel::Field;
  constexpr Code<Machine::Kernel> kKernels[] = {{Machine::Kernel::linear, kLinearKernel},
                                                {Machine::Kernel::rbf, kRbfKernel},
                                                {Machine::Kernel::polynomial, kPolyKernel},
                                                {Machine::Kernel::sigmoid, kSigmoidKernel}};
  machine.kernel = known(kKernels, kernel.highest_number(), "kernel");
  Message settings = kernel.message(kernel.highest_number());
  if (machine.kernel == Machine::Kernel::rbf) {
    machine.gamma = settings.fp64(field::rbf_kernel::kGamma);
  } else if (machine.kernel == Machine::Kernel::polynomial) {
    machine.degree = settings.integer(field::poly_kernel::kDegree);
    machine.gamma = settings.fp64(field::poly_kernel::kGamma);
    machine.offset = settings.fp64(field::poly_kernel::kC);
  } else if (machine.kernel == Machine::Kernel::sigmoid) {
    machine.gamma = settings.fp64(field::sigmoid_kernel::kGamma);
    machine.offset = settings.fp64(field::sigmoid_kernel::kC);
  }
}

void read_vectors(Message sparse, Message dense, const Interface& interface, Machine& machine) {
  for (const std::string_view encoded : sparse.repeated(field::sparse_support_vectors::kVectors)) {
    std::vector<Machine::Entry>& vector = machine.vectors.emplace_back();
    for (const std::string_view bytes : Message(encoded).repeated(field::sparse_vector::kNodes)) {
      Message node(bytes);
      const int64_t index = node.integer(field::sparse_node::kIndex);
      require(index > 0, "a support vector has the index {}, but they count from 1", index);
      require_width(interface, index, false);
      vector.push_back({index - 1, node.fp64(field::sparse_node::kValue)});
    }
  }
  for (const std::string_view encoded : dense.repeated(field::dense_support_vectors::kVectors)) {
    std::vector<Machine::Entry>& vector = machine.vectors.emplace_back();
    for (const double value : Message(encoded).doubles(field::dense_vector::kValues)) {
      vector.push_back({std::ssize(vector), value});
    }
    require_width(interface, std::ssize(vector), true);
  }
}

void read_pairs_of_classes(Message& body, Machine& machine) {
  using enum field::support_vector_classifier::Field;
  machine.class_starts = {0};
  for (const int64_t count : body.integers(kNumberOfSupportVectorsPerClass)) {
    require(count >= 0 && count <= INT32_MAX, "a class has {} support vectors", count);
    machine.class_starts.push_back(machine.class_starts.back() + count);
  }
  const size_t classes = machine.class_starts.size() - 1;
  machine.classes = read_classes(body, classes);
  require(classes >= 2 && classes == ir::count_of(*machine.classes) &&
              classes == machine.coefficients.size() + 1 &&
              machine.class_starts.back() == machine.vectors.size(),
          "its classes, support vectors and coefficients differ in number");
  machine.rho = body.doubles(kRho);
  machine.slopes = body.doubles(kProbA);
  machine.intercepts = body.doubles(kProbB);
  const size_t pairs = classes * (classes - 1) / 2;
  require(machine.rho.size() == pairs && machine.slopes.size() == machine.intercepts.size() &&
              (machine.slopes.empty() || machine.slopes.size() == pairs),
          "it needs a rho, and both or neither of probA and probB, for each of {} pairs", pairs);
}

}  // namespace

ir::LinearModel read_linear(Message body, const Interface& interface, bool is_classifier) {
  using enum field::glm_classifier::Field;
  const std::vector<std::string_view> rows = body.repeated(kWeights);
  require(!rows.empty(), "it has no weights");
  const int64_t width = std::ssize(Message(rows[0]).doubles(field::double_vector::kVector));
  require_width(interface, width, true);
  ir::LinearModel model{read_matrix(rows, DType::fp64, width), body.doubles(kOffset)};
  require(model.offsets.size() == rows.size(), "it has {} rows of weights, but {} offsets",
          rows.size(), model.offsets.size());
  if (!is_classifier) {
    model.link = known(kRegressorLinks,
                       body.integer(field::glm_regressor::kPostEvaluationTransform), "transform");
    return model;
  }
  model.link = known(kClassifierLinks, body.integer(kPostEvaluationTransform), "transform");
  const bool has_reference =
      rows.size() == 1 || body.integer(kClassEncoding) == field::glm_classifier::kReferenceClass;
  const size_t classes = rows.size() + (has_reference ? 1 : 0);
  model.classes = read_classes(body, classes);
  require(ir::count_of(*model.classes) == classes, "it has {} classes, but weights for {}",
          ir::count_of(*model.classes), classes);
  if (has_reference && classes > 2) {
    if (model.link == ir::Link::probit) {
      fail(ErrorCode::unsupported, "no probit is specified for several classes and a reference");
    }
    model.link = ir::Link::softmax_with_zero;
  }
  return model;
}

Machine read_support_vectors(Message body, const Interface& interface, bool is_classifier) {
  Machine machine;
  const auto read_fields = [&](int kernel, int sparse, int dense, int coefficients) {
    read_kernel(body.message(kernel), machine);
    read_vectors(body.message(sparse), body.message(dense), interface, machine);
    for (const std::string_view row : body.repeated(coefficients)) {
      machine.coefficients.push_back(Message(row).doubles(field::coefficients::kAlpha));
      require(machine.coefficients.back().size() == machine.vectors.size(),
              "it has {} support vectors, but {} coefficients", machine.vectors.size(),
              machine.coefficients.back().size());
    }
  };
  if (is_classifier) {
    using enum field::support_vector_classifier::Field;
    read_fields(kKernel, kSparseSupportVectors, kDenseSupportVectors, kCoefficients);
    read_pairs_of_classes(body, machine);
  } else {
    using enum field::support_vector_regressor::Field;
    read_fields(kKernel, kSparseSupportVectors, kDenseSupportVectors, kCoefficients);
    if (machine.vectors.empty()) machine.coefficients.resize(1);
    require(machine.coefficients.size() == 1, "it needs one set of coefficients");
    machine.rho = {body.fp64(kRho)};
  }
  return machine;
}

ir::NearestNeighbors read_neighbors(Message body, const Interface& interface) {
  using enum field::k_nearest_neighbors_classifier::Field;
  using enum field::nearest_neighbors_index::Field;
  Message index = body.message(kNearestNeighborsIndex);
  const int64_t width = index.integer(kNumberOfDimensions);
  require(width > 0, "its points have {} dimensions", width);
  require_width(interface, width, true);
  ir::NearestNeighbors model{
      .points = read_matrix(index.repeated(kFloatSamples), DType::fp32, width),
      .classes = read_classes(body, 0),
      .neighbors = body.message(kNumberOfNeighbors).integer(field::int64_parameter::kDefaultValue),
      .weighs_by_distance = body.has(kInverseDistanceWeighting)};
  require(model.neighbors > 0, "it asks for {} neighbours", model.neighbors);
  const auto points = static_cast<size_t>(model.points.shape()[0]);
  require(ir::count_of(model.classes) == points, "it has {} points, but {} labels", points,
          ir::count_of(model.classes));
  const auto number_classes = [&](auto& labels) {
    const auto of_points = labels;
    std::ranges::sort(labels);
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    for (const auto& label : of_points) {
      model.class_of_point.push_back(std::ranges::lower_bound(labels, label) - labels.begin());
    }
  };
  std::visit(number_classes, model.classes);
  if (points > 0) return model;
  require(body.has(kDefaultStringLabel) || body.has(kDefaultInt64Label),
          "it has neither points nor a default label");
  model.classes = body.has(kDefaultStringLabel)
                      ? ir::Labels(std::vector{body.text(kDefaultStringLabel)})
                      : ir::Labels(std::vector{body.integer(kDefaultInt64Label)});
  return model;
}

ir::Recommender read_recommender(Message body) {
  using enum field::item_similarity_recommender::Field;
  ir::Recommender model{.items_input = body.text(kItemInputFeatureName),
                        .count_input = body.text(kNumRecommendationsInputFeatureName),
                        .restriction_input = body.text(kItemRestrictionInputFeatureName),
                        .exclusion_input = body.text(kItemExclusionInputFeatureName),
                        .list_output = body.text(kRecommendedItemListOutputFeatureName),
                        .scores_output = body.text(kRecommendedItemScoreOutputFeatureName)};
  const std::optional<ir::Labels> named = read_labels(body, kItemStringIds, kItemInt64Ids);
  const std::vector<std::string_view> entries = body.repeated(kItemItemSimilarities);
  // Unnamed items are numbered without gaps, and each takes a byte or more.
  size_t most = named ? ir::count_of(*named) : entries.size();
  for (const std::string_view encoded : entries) most += named ? 0 : encoded.size();
  size_t count = named ? most : 0;
  const auto item_in = [&](Message& message, int number) {
    const auto item = static_cast<size_t>(message.integer(number));
    require(item < most, "it refers to the item {}, which it lacks", item);
    count = std::max(count, item + 1);
    model.similar.resize(count);
    model.shifts.resize(count);
    return item;
  };
  for (const std::string_view encoded : entries) {
    Message entry(encoded);
    const size_t item = item_in(entry, field::similar_items::kItemId);
    model.shifts[item] = entry.fp64(field::similar_items::kItemScoreAdjustment);
    for (const std::string_view bytes : entry.repeated(field::similar_items::kSimilarItemList)) {
      Message connected(bytes);
      const size_t other = item_in(connected, field::connected_item::kItemId);
      model.similar[item].push_back(
          {other, connected.fp64(field::connected_item::kSimilarityScore)});
    }
  }
  model.similar.resize(count);
  model.shifts.resize(count);
  Message unnamed({});
  model.items = named ? *named : read_classes(unnamed, count);
  return model;
}

}  // namespace russet::formats::classic
