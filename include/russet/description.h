#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "russet/dtype.h"
#include "russet/shape.h"

namespace russet {

enum class FeatureKind { array, image, int64, real, string, dictionary, sequence, state };
enum class ColorSpace { rgb, bgr, grey, grey_fp16 };

/// The sizes that one dimension may take, both ends included.
struct SizeRange {
  static constexpr int64_t kUnbounded = -1;
  int64_t min = 0;
  int64_t max = kUnbounded;

  bool operator==(const SizeRange&) const = default;
};

/// An input, an output or a state, as the model declares it.
struct FeatureDescription {
  std::string name;
  std::string summary;
  FeatureKind kind = FeatureKind::array;
  /// The element type of an array, a state or a sequence; the key type of a dictionary.
  DType dtype = DType::fp32;
  /// The default shape, empty if none is declared. An image's shapes are [height, width].
  Shape shape;
  /// If not empty, the only shapes allowed.
  std::vector<Shape> enumerated_shapes;
  /// If not empty, the sizes allowed in each dimension.
  std::vector<SizeRange> size_ranges;
  ColorSpace color_space = ColorSpace::rgb;
  bool optional = false;
  /// What fills an optional array that is left out.
  std::optional<double> default_value;

  bool operator==(const FeatureDescription&) const = default;
};

/// What one function of a model takes and returns.
struct Interface {
  /// Empty unless the model is a multifunction model.
  std::string function;
  std::vector<FeatureDescription> inputs;
  std::vector<FeatureDescription> outputs;
  std::vector<FeatureDescription> states;
  /// The outputs that hold a classifier's label and its scores.
  std::string label_output;
  std::string scores_output;
  /// Whether it holds trees or an imputer, for which a NaN or an empty cell is a missing value.
  bool takes_missing_values = false;

  bool operator==(const Interface&) const = default;
};

struct Metadata {
  std::string summary;
  std::string version;
  std::string author;
  std::string license;
  std::map<std::string, std::string> user_defined;

  bool operator==(const Metadata&) const = default;
};

struct Description {
  /// One for each function; never empty.
  std::vector<Interface> interfaces;
  std::string default_function;
  Metadata metadata;

  /// The interface of `function`, or the default one if that is empty. Throws if there is none.
  const Interface& interface_of(const std::string& function) const;

  bool operator==(const Description&) const = default;
};

}  // namespace russet
