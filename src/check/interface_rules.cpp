// Models that Core ML refuses for their version, their description or their size.

#include <algorithm>
#include <map>
#include <set>

#include "base/arithmetic.h"
#include "base/convert.h"
#include "check/rule.h"
#include "ir/stages.h"

namespace russet::rules {
namespace {

using enum Confidence;

constexpr int version_of(ir::Opset opset) { return static_cast<int>(opset); }

Matches model_too_new(const Stage& stage) {
  int version = stage.model.specification_version;
  for (const ir::Function& function : stage.functions()) {
    version = std::max(version, version_of(function.opset));
  }
  if (version <= stage.target) return {};
  return {{high, fmt::format("it needs specification version {} ({}), and the target is {}",
                             version, ir::minimum_os(version), ir::minimum_os(stage.target))}};
}

/// The specification version that introduced a feature's type; 0 for the oldest types.
int version_needed(const FeatureDescription& feature) {
  if (feature.kind == FeatureKind::state) return version_of(ir::Opset::ios18);
  const bool array = feature.kind == FeatureKind::array;
  if (array && feature.dtype == DType::int8) return version_of(ir::Opset::ios26);
  const bool fp16 =
      array ? feature.dtype == DType::fp16 : feature.color_space == ColorSpace::grey_fp16;
  if (fp16) return version_of(ir::Opset::ios16);
  if (feature.default_value) return 5;
  return feature.kind == FeatureKind::sequence ? 3 : 0;
}

constexpr FeatureList kAllFeatures[] = {&Interface::inputs, &Interface::outputs,
                                        &Interface::states};

Matches feature_too_new(const Stage& stage) {
  const int version = stage.model.specification_version;
  const auto describe = [&](const FeatureDescription& feature) -> std::string {
    if (version_needed(feature) <= version) return {};
    return fmt::format("has a type that needs specification version {}, in a model of version {}",
                       version_needed(feature), version);
  };
  Matches matches = match_every_feature(stage, high, describe);
  for (const ir::Function& function : stage.functions()) {
    if (version_of(function.opset) <= version) continue;
    matches.push_back({high, fmt::format("the opset of '{}' needs specification version {}, not {}",
                                         function.name, version_of(function.opset), version)});
  }
  if (version == 0) matches.push_back({high, "it has no specification version"});
  return matches;
}

void raise_version(const Stage& stage, ir::Model& copy) {
  copy.specification_version = std::max(1, ir::version_for_contents(copy));
  for (const Interface& interface : copy.description.interfaces) {
    for (const FeatureList list : kAllFeatures) {
      for (const FeatureDescription& feature : interface.*list) {
        copy.specification_version = std::max(copy.specification_version, version_needed(feature));
      }
    }
  }
  require_for_rewrite(copy.specification_version <= stage.target,
                      "the target does not load the version needed");
}

bool is_flexible(const FeatureDescription& feature) {
  return !feature.enumerated_shapes.empty() || !feature.size_ranges.empty();
}

int rank_of(const FeatureDescription& array) {
  if (!array.enumerated_shapes.empty()) return array.enumerated_shapes[0].rank();
  return array.size_ranges.empty() ? array.shape.rank()
                                   : static_cast<int>(array.size_ranges.size());
}

/// As Core ML's validator compares them: flexible shapes need only agree in rank.
bool is_same_type(const FeatureDescription& a, const FeatureDescription& b) {
  if (a.kind != b.kind || a.dtype != b.dtype || a.color_space != b.color_space) return false;
  if (a.kind == FeatureKind::array && (is_flexible(a) || is_flexible(b))) {
    return rank_of(a) == rank_of(b);
  }
  return a.shape == b.shape;
}

std::string describe_type(const FeatureDescription& feature) {
  if (feature.kind == FeatureKind::image) return fmt::format("an image of {}", feature.shape);
  return fmt::format("{} {}", feature.dtype, feature.shape);
}

using Provided = std::map<std::string, FeatureDescription>;

void match_provided(const std::vector<FeatureDescription>& wanted, const Provided& provided,
                    const std::string& reader, Matches& matches) {
  for (const FeatureDescription& feature : wanted) {
    const auto found = provided.find(feature.name);
    if (found == provided.end()) {
      matches.push_back(
          {high, fmt::format("{} '{}', which nothing before it provides", reader, feature.name)});
    } else if (!is_same_type(feature, found->second)) {
      matches.push_back({high, fmt::format("{} '{}' as {}, but is given {}", reader, feature.name,
                                           describe_type(feature), describe_type(found->second))});
    }
  }
}

/// Checks each stage's inputs. Returns the features that are available after the last stage.
Provided follow_pipeline(const ir::Model& model, Matches& matches) {
  Provided provided;
  for (const auto& input : model.description.interfaces[0].inputs) provided[input.name] = input;
  int number = 0;
  for (const ir::Model& stage : std::get<ir::Pipeline>(model.body).stages) {
    const Interface& interface = stage.description.interfaces[0];
    match_provided(interface.inputs, provided, fmt::format("stage {} reads", ++number), matches);
    for (const FeatureDescription& output : interface.outputs) provided[output.name] = output;
  }
  return provided;
}

Matches pipeline_mismatch(const Stage& stage) {
  Matches matches;
  if (std::holds_alternative<ir::Pipeline>(stage.model.body)) {
    match_provided(stage.model.description.interfaces[0].outputs,
                   follow_pipeline(stage.model, matches), "the pipeline returns", matches);
  }
  return matches;
}

void declare_outputs_as_given(const Stage& stage, ir::Model& copy) {
  Matches between_stages;
  const Provided provided = follow_pipeline(stage.model, between_stages);
  require_for_rewrite(between_stages.empty(), "the stages themselves disagree");
  for (FeatureDescription& output : copy.description.interfaces[0].outputs) {
    require_for_rewrite(provided.contains(output.name), "no stage gives the output");
    FeatureDescription given = provided.at(output.name);
    given.summary = output.summary;
    if (!is_same_type(output, given)) output = given;
  }
}

/// The allowed shape that is nearest to the default one.
Shape allowed_default(const FeatureDescription& input) {
  const std::vector<Shape>& choices = input.enumerated_shapes;
  if (!choices.empty()) {
    return std::count(choices.begin(), choices.end(), input.shape) > 0 ? input.shape : choices[0];
  }
  if (input.size_ranges.empty()) return input.shape;
  Shape shape;
  for (const SizeRange& range : input.size_ranges) {
    const int axis = shape.rank();
    const int64_t size = std::max(axis < input.shape.rank() ? input.shape[axis] : 1, range.min);
    shape.push_back(range.max == SizeRange::kUnbounded ? size : std::min(size, range.max));
  }
  return shape;
}

std::string shape_fault(const FeatureDescription& input) {
  if (input.kind != FeatureKind::array && input.kind != FeatureKind::image) return {};
  if (input.shape.rank() == 0) return is_flexible(input) ? "" : "has no shape";
  if (*std::min_element(input.shape.begin(), input.shape.end()) <= 0) {
    return fmt::format("has the shape {}, and every size must be positive", input.shape);
  }
  if (allowed_default(input) == input.shape) return {};
  return fmt::format("has the default shape {}, which is not among those it allows", input.shape);
}

Matches input_shape(const Stage& stage) {
  return match_features(stage, &Interface::inputs, high, &shape_fault);
}

void choose_allowed_default(const Stage& /*stage*/, ir::Model& copy) {
  for (Interface& interface : copy.description.interfaces) {
    for (FeatureDescription& input : interface.inputs) {
      if (!shape_fault(input).empty()) input.shape = allowed_default(input);
      require_for_rewrite(shape_fault(input).empty(),
                          "the description allows no shape that could be used");
    }
  }
}

Matches flexible_limits(const Stage& stage) {
  constexpr size_t kMaxShapes = 128;
  const bool is_program = !stage.functions().empty();
  Matches matches = match_features(stage, &Interface::inputs, medium, [&](const auto& input) {
    if (input.enumerated_shapes.size() > kMaxShapes) {
      return fmt::format("has {} shapes, and {} is the limit", input.enumerated_shapes.size(),
                         kMaxShapes);
    }
    const bool unbounded =
        std::any_of(input.size_ranges.begin(), input.size_ranges.end(),
                    [](const SizeRange& range) { return range.max == SizeRange::kUnbounded; });
    return std::string(is_program && unbounded ? "has a size with no upper bound" : "");
  });
  for (const Interface& interface : stage.model.description.interfaces) {
    std::multiset<size_t> counts;
    for (const FeatureDescription& input : interface.inputs) {
      if (input.enumerated_shapes.size() > 1) counts.insert(input.enumerated_shapes.size());
    }
    // Apple's tests run an older NeuralNetwork with several.
    if (counts.size() < 2 || !is_program) continue;
    if (stage.model.specification_version < version_of(ir::Opset::ios18)) {
      matches.push_back({medium, "several inputs have enumerated shapes, which needs iOS18"});
    } else if (*counts.begin() != *counts.rbegin()) {
      matches.push_back({medium, "the inputs have unequal numbers of enumerated shapes"});
    }
  }
  return matches;
}

Matches state_type(const Stage& stage) {
  return match_features(stage, &Interface::states, high, [](const auto& state) -> std::string {
    if (state.dtype != DType::fp16) return fmt::format("is a state of {}, not fp16", state.dtype);
    if (is_flexible(state)) return "is a state with a flexible shape";
    if (state.optional) return "is an optional state";
    return state.default_value ? "is a state with a default value" : "";
  });
}

Matches state_width(const Stage& stage) {
  return match_features(stage, &Interface::states, medium, [](const auto& state) -> std::string {
    if (state.shape.rank() == 0 || state.shape.back() % 32 == 0) return {};
    return fmt::format(
        "is a state of shape {}, and the Neural Engine wants a last size that is a "
        "multiple of 32",
        state.shape);
  });
}

constexpr int kVersionForNoInputs = version_of(ir::Opset::ios18);

Matches no_inputs(const Stage& stage) {
  if (stage.model.specification_version >= kVersionForNoInputs) return {};
  Matches matches;
  for (const ir::Function& function : stage.functions()) {
    if (!function.body.inputs.empty()) continue;
    matches.push_back(
        {high, fmt::format("the function '{}' has no inputs, which needs specification version {}",
                           function.name, kVersionForNoInputs)});
  }
  return matches;
}

Matches model_size(const Stage& stage) {
  // Functions share their weights, so only the largest counts.
  int64_t largest = 0;
  for (const ir::Function& function : stage.functions()) {
    int64_t bytes = 0;
    for (const ir::Value& value : function.values) {
      if (!value.constant || value.constant->dtype() == DType::string) continue;
      bytes =
          checked_add(bytes, byte_size(value.constant->dtype(), value.constant->shape().count()));
    }
    largest = std::max(largest, bytes);
  }
  if (largest <= 1'000'000'000) return {};
  const bool too_large_for_any = largest > int64_t{2} << 30U;
  return {{low, fmt::format("the weights take {:.1f} GB, and loading has failed {}",
                            static_cast<double>(largest) / 1e9,
                            too_large_for_any ? "above 2 GiB" : "near 1 GB on an iPhone")}};
}

constexpr Rule kInterfaceRules[] = {
    stage_rule("model-too-new", "convert the model for the target, or raise the target",
               model_too_new),
    stage_rule("feature-too-new", "raise the specification version", feature_too_new,
               raise_version),
    stage_rule("pipeline-mismatch", "declare each feature as it is provided", pipeline_mismatch,
               declare_outputs_as_given),
    stage_rule("input-shape", "declare a default shape that the input allows", input_shape,
               choose_allowed_default),
    stage_rule("flexible-limits", "bound every range, and enumerate fewer shapes", flexible_limits),
    stage_rule("state-type", "make the state a plain fp16 array of its largest size", state_type),
    stage_rule("state-width",
               "pad the state and slice it after reading, or avoid the Neural Engine", state_width),
    stage_rule("no-inputs", "convert for iOS18, or add an input and have an op read it", no_inputs),
    stage_rule("model-size", "compress the weights, or split the model into a pipeline",
               model_size),
};

}  // namespace

std::span<const Rule> interface_rules() { return kInterfaceRules; }

}  // namespace russet::rules
