// Forms that convert without complaint, and that users have seen Core ML refuse or get wrong.

#include <algorithm>

#include "check/rule.h"
#include "ir/image.h"
#include "ops/registry.h"
#include "ops/window.h"

namespace russet::rules {
namespace {

using enum Confidence;

/// What coremltools always writes, though the op's definition gives a default.
std::vector<std::string> missing_parameters(const Site& site) {
  std::vector<std::string> names;
  if (site.is({"conv", "conv_transpose"}))
    names = {"strides", "pad_type", "pad", "dilations", "groups"};
  if (site.is({"avg_pool", "max_pool", "l2_pool"})) names = {"strides", "pad"};
  for (const ops::Parameter& parameter : site.definition().parameters) {
    const bool is_needed =
        !parameter.default_value.empty() && site.is({"gelu", "avg_pool", "max_pool", "l2_pool"});
    if (is_needed) names.emplace_back(parameter.name);
  }
  std::erase_if(names, [&](const std::string& name) { return site.op().find(name) != nullptr; });
  return names;
}

MaybeMatch missing_parameter(const Site& site) {
  const std::vector<std::string> names = missing_parameters(site);
  if (names.empty()) return {};
  return Match{
      site.is({"conv", "conv_transpose"}) ? high : medium,
      fmt::format("it leaves out '{}', and Core ML's parser supplies no default", names[0])};
}

void write_out_defaults(const Site& site, Rewriter& rewriter) {
  const size_t axes = std::max(site.shape("x").rank() - 2, 0);
  Rewriter::Inputs added;
  for (const std::string& name : missing_parameters(site)) {
    if (name == "strides" || name == "dilations")
      added.push_back({name, {rewriter->integers(std::vector(axes, 1))}});
    if (name == "pad") added.push_back({name, {rewriter->integers(std::vector(2 * axes, 0))}});
  }
  rewriter.finish_with(added);
}

MaybeMatch ceil_average(const Site& site) {
  if (!site.is({"avg_pool"}) || !site.flag("ceil_mode") ||
      site.flag("exclude_padding_from_average"))
    return {};
  const std::string cause =
      "Core ML divides a last window that overhangs the padding by the whole kernel, and PyTorch "
      "does not";
  if (!site.shape("x").is_fixed()) return Match{low, cause};
  const Window window = ops::sliding_window(site, Shape(site.integers("kernel_sizes")), true);
  const bool overhangs = std::ranges::any_of(window, [](const WindowAxis& axis) {
    return axis.source(axis.output - 1, 0) + axis.kernel > axis.input + axis.pad_after;
  });
  return overhangs ? MaybeMatch(Match{medium, cause}) : std::nullopt;
}

/// The value that is written, or any that a `slice_update` or a cast puts into it.
bool writes_returned_value(const Site& site, ir::ValueId id) {
  for (;;) {
    if (site.graph.uses.is_returned(id)) return true;
    const ir::Operation* maker = site.graph.uses.producer(id);
    if (maker == nullptr || (maker->type != "cast" && maker->type != "slice_update" &&
                             maker->type != "slice_by_index" && maker->type != "slice_by_size")) {
      return false;
    }
    id = maker->input(maker->type == "slice_update" ? "update" : "x");
  }
}

MaybeMatch returned_state(const Site& site) {
  if (!site.is({"write_state"}) || !writes_returned_value(site, site.input("data"))) return {};
  return Match{medium,
               "the function returns a value that it writes to a state, which has crashed Core ML "
               "on loading"};
}

MaybeMatch attention_batch(const Site& site) {
  constexpr int64_t kLeastWrongBatch = 10;
  const std::optional<Site> bias = site.is({"softmax"}) ? site.producer("x", "add") : std::nullopt;
  const bool is_spelled_out =
      bias && (bias->producer("x", "matmul") || bias->producer("y", "matmul"));
  if (!is_spelled_out && !site.is({"scaled_dot_product_attention"})) return {};
  const Shape& shape = site.result().shape;
  if (shape.rank() < 4 || shape[0] < kLeastWrongBatch) return {};
  return Match{
      is_spelled_out ? medium : low,
      fmt::format(
          "it attends over a batch of {}, and from {} the GPU has given wrong numbers on macOS 26",
          shape[0], kLeastWrongBatch)};
}

Matches paired_shapes(const Stage& stage) {
  Matches matches;
  for (const Interface& interface : stage.model.description.interfaces) {
    const auto has_several = [](const FeatureDescription& input) {
      return input.enumerated_shapes.size() > 1;
    };
    if (std::ranges::count_if(interface.inputs, has_several) < 2) continue;
    matches.push_back(
        {low, "Core ML pairs the inputs' enumerated shapes by position, and refuses other pairs"});
  }
  return matches;
}

Matches image_shape(const Stage& stage) {
  Matches matches;
  const auto* program = std::get_if<ir::Program>(&stage.model.body);
  if (program == nullptr) return matches;
  for (const Interface& interface : stage.model.description.interfaces) {
    const ir::Function& function = ir::function_of(*program, interface);
    for (const ir::ValueId id : function.body.outputs) {
      const auto image =
          std::ranges::find(interface.outputs, function[id].name, &FeatureDescription::name);
      if (image == interface.outputs.end() || image->kind != FeatureKind::image ||
          !function[id].type.ranked)
        continue;
      const bool is_sized = image->shape.rank() == 2 && image->size_ranges.empty() &&
                            image->enumerated_shapes.empty();
      Shape wanted = {1, ir::channels_of(image->color_space)};
      wanted.append(is_sized ? image->shape : Shape::filled(2, Shape::kUnknown));
      const Shape& shape = function[id].type.shape;
      const auto fits = [](int64_t a, int64_t b) {
        return a == b || a == Shape::kUnknown || b == Shape::kUnknown;
      };
      if (std::ranges::equal(shape, wanted, fits)) continue;
      matches.push_back({medium, fmt::format("the image '{}' needs a tensor of {}, but is given {}",
                                             image->name, wanted, shape)});
    }
  }
  return matches;
}

Matches malformed_model(const Stage& stage) {
  const auto* foreign = std::get_if<ir::ForeignModel>(&stage.model.body);
  if (foreign == nullptr || !foreign->is_malformed) return {};
  return {{high, fmt::format("the {} is malformed: {}", foreign->kind, foreign->obstacle)}};
}

constexpr Rule kReportedRules[] = {
    {"missing-parameter", kFails, "write the defaults out", missing_parameter, write_out_defaults},
    {"returned-state", kFails, "return a value that does not feed the state", returned_state},
    {"ceil-average", kWrong,
     "if it came from PyTorch, set count_include_pad=False there, or pad first", ceil_average},
    {"attention-batch", kWrong, "keep it off the GPU, or split the batch", attention_batch},
    stage_rule("paired-shapes", "call it with the first shape of each, or the second of each",
               paired_shapes),
    stage_rule("image-shape", "describe the image as the model gives it, or output an array",
               image_shape),
    stage_rule("malformed-model", "export it again", malformed_model),
};

}  // namespace

std::span<const Rule> reported_rules() { return kReportedRules; }

}  // namespace russet::rules
