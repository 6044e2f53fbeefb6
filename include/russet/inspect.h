#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "russet/description.h"

namespace russet {

/// The constants of one type that are stored in one way.
struct WeightGroup {
  /// "dense", "quantized", "palettized" or "sparse", or several of these joined by "+".
  std::string compression;
  DType dtype = DType::fp32;
  int64_t tensors = 0;
  int64_t bytes = 0;
};

/// What a model holds. Counts cover every function and every stage.
struct Inspection {
  /// In words, such as "ML Program" or "pipeline".
  std::string kind;
  /// The kind of each stage of a pipeline, or the name of each part of a language model.
  std::vector<std::string> stages;
  int specification_version = 0;
  /// Such as "iOS17".
  std::string minimum_os;
  Description description;
  /// How many ops there are of each type, `const` aside.
  std::map<std::string, int64_t> ops;
  /// The largest first.
  std::vector<WeightGroup> weights;
  /// The ops and the kinds of model that Russet cannot run.
  std::vector<std::string> unsupported;
};

/// Describes a model of any kind, whether or not Russet can run it.
Inspection inspect(const std::string& path);

/// The model's programs as MIL text, in the syntax of a compiled model's model.mil.
std::string inspect_mil(const std::string& path);

/// What `russet inspect --json` prints.
std::string to_json(const Inspection& inspection);

/// The name of the enumerator.
std::string_view to_string(FeatureKind kind);
std::string_view to_string(ColorSpace space);

}  // namespace russet
