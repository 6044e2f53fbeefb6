#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "russet/feature.h"

// The parameters of the models that are no networks. The reader has checked that their sizes agree
// with one another.

namespace russet::ir {

using Labels = decltype(Scores::labels);
/// A class, a category or a dictionary's key.
using Key = std::variant<std::string, int64_t>;

/// How raw sums become a prediction.
enum class Link { none, logistic, probit, softmax, softmax_with_zero };

struct TreeEnsemble {
  /// In the order of the specification.
  enum class Test : uint8_t { at_most, below, at_least, above, equal, unequal, leaf };
  struct Node {
    Test test = Test::leaf;
    bool is_true_if_missing = false;
    int64_t feature = 0;
    double value = 0;
    /// Indices into `nodes`.
    size_t if_true = 0;
    size_t if_false = 0;
    /// A leaf adds `terms[first_term]` and those after it, up to `end_term`.
    size_t first_term = 0;
    size_t end_term = 0;
  };
  struct Term {
    int64_t dimension;
    double value;
  };

  /// Each is reached from one root, in one way.
  std::vector<Node> nodes;
  std::vector<size_t> roots;
  std::vector<Term> terms;
  /// One for each dimension.
  std::vector<double> base;
  Link link = Link::none;
  /// Set for a classifier. Two classes may have one dimension, which is that of the second.
  std::optional<Labels> classes;
};

struct LinearModel {
  /// [outputs, inputs]
  Tensor weights;
  std::vector<double> offsets;
  Link link = Link::none;
  /// Set for a classifier. With an output too few, the first class is the reference.
  std::optional<Labels> classes;
};

/// As in libsvm. A regressor has one row of coefficients and one `rho`.
struct SupportVectorMachine {
  enum class Kernel { linear, rbf, polynomial, sigmoid };
  struct Entry {
    int64_t index;
    double value;
  };

  Kernel kernel = Kernel::linear;
  double gamma = 0;
  double offset = 0;
  int64_t degree = 0;
  std::vector<std::vector<Entry>> vectors;
  /// [classes - 1][vectors]
  std::vector<std::vector<double>> coefficients;
  /// One for each pair of classes. The last two are empty unless it gives probabilities.
  std::vector<double> rho;
  std::vector<double> slopes;
  std::vector<double> intercepts;
  /// Where each class's vectors start, and where the last end.
  std::vector<size_t> class_starts;
  std::optional<Labels> classes;
};

struct NearestNeighbors {
  /// [points, dimensions] of fp32.
  Tensor points;
  /// Sorted. With no points there is one, the default.
  Labels classes;
  std::vector<size_t> class_of_point;
  int64_t neighbors = 1;
  bool weighs_by_distance = false;
};

struct Recommender {
  struct Similarity {
    size_t item;
    double score;
  };

  Labels items;
  /// One for each item.
  std::vector<std::vector<Similarity>> similar;
  std::vector<double> shifts;
  /// The names of features, empty for those that it lacks.
  std::string items_input;
  std::string count_input;
  std::string restriction_input;
  std::string exclusion_input;
  std::string list_output;
  std::string scores_output;
};

struct FeatureVectorizer {
  /// Each input's name and width.
  std::vector<std::pair<std::string, int64_t>> inputs;
};

struct DictionaryVectorizer {
  std::map<Key, int64_t> index_of;
  int64_t width = 0;
};

struct OneHotEncoder {
  DictionaryVectorizer categories;
  bool ignores_unknown = false;
};

/// (x + shift) * scale. Each has one value, or one for each element.
struct Scaler {
  std::vector<double> shifts;
  std::vector<double> scales;
};

struct Normalizer {
  enum class Norm { max, l1, l2 };
  Norm norm = Norm::max;
};

struct Imputer {
  /// A number, a text, a vector of fp64 or a dictionary.
  Feature value;
  /// What stands for a missing value: a number, which may be NaN, or a text.
  Feature marker;
};

struct CategoricalMapping {
  std::map<Key, Key> mapped;
  std::optional<Key> if_unknown;
};

struct ArrayExtractor {
  std::vector<int64_t> indices;
};

struct Identity {};

struct ClassicParameters {
  std::variant<TreeEnsemble, LinearModel, SupportVectorMachine, NearestNeighbors, Recommender,
               FeatureVectorizer, DictionaryVectorizer, OneHotEncoder, Scaler, Normalizer, Imputer,
               CategoricalMapping, ArrayExtractor, Identity>
      model;
};

inline size_t count_of(const Labels& labels) {
  return std::visit([](const auto& all) { return all.size(); }, labels);
}

inline Key key_at(const Labels& labels, size_t index) {
  return std::visit([&](const auto& all) { return Key(all[index]); }, labels);
}

}  // namespace russet::ir
