// Integers that are out of range for what they index, or for their type.

#include <algorithm>

#include "check/rule.h"
#include "ops/registry.h"

namespace russet::rules {
namespace {

using enum Confidence;
using analysis::Fault;
using ir::ValueId;

/// The lowest index, or 0. It is read from a constant directly, and otherwise from the samples.
analysis::Sighting lowest_index(const Site& site) {
  if (!site.is_constant("indices")) return site.history(site.input("indices")).lowest;
  int64_t lowest = 0;
  for (const int64_t index : site.integers("indices")) lowest = std::min(lowest, index);
  return {static_cast<double>(lowest)};
}

MaybeMatch negative_index(const Site& site) {
  // The op versions that have `validate_indices` are those that stopped taking negative indices.
  if (site.definition().find("validate_indices") == nullptr) return {};
  const analysis::Sighting lowest = lowest_index(site);
  if (lowest.value >= 0) return {};
  return Match{high,
               fmt::format("it takes the index {}, and from iOS17 a negative one is undefined",
                           lowest.value),
               lowest, true};
}

/// The sizes of the axes that the indices run along, in a shape that broadcasts against them.
ValueId indexed_sizes(const Site& site, Rewriter& rewriter) {
  const std::string_view data = site.has("data") ? "data" : "x";
  const Shape shape = site.shape(data);
  const Shape indices = site.shape("indices");
  const bool is_nd = site.op().type.ends_with("_nd");
  const int64_t count = is_nd && indices.rank() > 0 ? indices.back() : 1;
  const int64_t first = !is_nd                   ? site.axis("axis", shape.rank())
                        : site.has("batch_dims") ? site.integer("batch_dims")
                                                 : 0;
  require_for_rewrite(first >= 0 && count > 0 && count <= shape.rank() - first,
                      "the indexed axes are not known");
  const auto begin = static_cast<int>(first);
  const auto end = static_cast<int>(first + count);
  const Shape sizes = shape.slice(begin, end);
  if (sizes.is_fixed()) {
    return is_nd ? rewriter->integers({sizes.begin(), sizes.end()})
                 : rewriter->integer(static_cast<int32_t>(sizes[0]));
  }
  const ValueId all =
      rewriter.op("shape", {{"x", {site.input(data)}}}, {DType::int32, {shape.rank()}});
  const ValueId part = rewriter.slice(all, 0, begin, end);
  return is_nd ? part : rewriter.op("squeeze", {{"x", {part}}}, {DType::int32, {}});
}

void wrap_negative_indices(const Site& site, Rewriter& rewriter) {
  const std::optional<Site> guard = site.producer("indices", "select");
  require_for_rewrite(
      !guard || !guard->producer("cond", "greater_equal") || !guard->producer("b", "add"),
      "the index is out of range even from the end");
  const ValueId indices = rewriter.cast(site.input("indices"), DType::int32);
  const ValueId is_valid =
      rewriter.op("greater_equal", {{"x", {indices}}, {"y", {rewriter->integer(0)}}},
                  {DType::boolean, site.shape("indices")});
  const ValueId wrapped =
      rewriter.op("add", {{"x", {indices}}, {"y", {indexed_sizes(site, rewriter)}}});
  rewriter.finish_with(
      {{"indices",
        {rewriter.op("select", {{"a", {indices}}, {"b", {wrapped}}, {"cond", {is_valid}}})}}});
}

MaybeMatch index_range(const Site& site) {
  const Fault* fault = site.fault(Fault::Kind::index);
  if (fault == nullptr || (fault->input.value < 0 && negative_index(site))) return {};
  return Match{high, fault->message, fault->input, true};
}

MaybeMatch narrowing_cast(const Site& site) {
  const Fault* fault = site.fault(Fault::Kind::wrapped);
  if (fault == nullptr) return {};
  return Match{
      medium,
      fmt::format("it takes {}, which {} cannot hold", fault->input.value, site.result().dtype),
      fault->input, true};
}

void keep_int32(const Site& site, Rewriter& rewriter) {
  const ValueId narrow = site.output();
  require_for_rewrite(!site.graph.uses.is_returned(narrow), "the narrow type is returned");
  for (const ir::Operation* reader : site.graph.uses.consumers(narrow)) {
    for (const auto& [parameter, values] : reader->inputs) {
      require_for_rewrite(reader->type == "cast" || parameter == "indices" ||
                              std::count(values.begin(), values.end(), narrow) == 0,
                          "other ops compute in the narrow type");
    }
  }
  rewriter.finish("identity", {{"x", {site.input("x")}}});
  rewriter.retype(rewriter.type_of(site.input("x")));
}

Matches integers_as_floats(const Stage& stage) {
  if (!stage.model.lowered_from.starts_with("NeuralNetwork")) return {};
  return match_features(stage, &Interface::inputs, medium, [](const auto& input) -> std::string {
    if (input.kind != FeatureKind::array || input.dtype != DType::int32) return {};
    return "is int32, but a NeuralNetwork computes in floats, and fp16 is exact only up to 2048";
  });
}

constexpr Rule kIndexRules[] = {
    {"negative-index", kWrong, "add the size of the axis to negative indices", negative_index,
     wrap_negative_indices},
    {"index-range", kWrong, "keep the indices within the axis", index_range},
    {"narrowing-cast", kWrong, "keep int32", narrowing_cast, keep_int32},
    {.id = "integers-as-floats",
     .severity = kWrong,
     .remedy = "convert the source model to an ML Program",
     .match_stage = integers_as_floats},
};

}  // namespace

std::span<const Rule> index_rules() { return kIndexRules; }

}  // namespace russet::rules
