#include "optimize/activations/quantize_activations.h"

#include <tuple>
#include <utility>

#include "ir/editing.h"
#include "ops/builder.h"
#include "ops/traits.h"
#include "optimize/activations/activation_sites.h"
#include "optimize/ranges/activation_ranges.h"
#include "optimize/ranges/channel_groups.h"
#include "optimize/ranges/closing_range.h"
#include "optimize/ranges/encoding.h"

namespace russet::optimize {
namespace {

/// Which op is to read which value through a pair, and with what settings.
using Reads = std::map<std::pair<const ir::Operation*, ir::ValueId>, ActivationRecipe>;

/// Empty if the value can be quantized.
std::string_view obstacle_to(const analysis::FunctionStatistics& statistics, ir::ValueId value) {
  const auto found = statistics.find(value);
  return found == statistics.end() ? "no sample reached it" : reason_to_stay_float(found->second);
}

void skip_sites_without_ranges(std::vector<ActivationSite>& sites,
                               const analysis::FunctionStatistics& statistics) {
  for (ActivationSite& site : sites) {
    for (const ir::ValueId input : site.inputs) {
      if (site.skipped_because.empty()) site.skipped_because = obstacle_to(statistics, input);
    }
    if (!site.result) continue;
    // Without its channels, nothing says whether a few loud ones would drown the rest.
    const bool is_blind = site.only_closes && channels_of(statistics, *site.result) == nullptr;
    if (is_blind || !obstacle_to(statistics, *site.result).empty()) site.result.reset();
  }
}

Reads plan_reads(const std::vector<ActivationSite>& sites, const ir::UseDef& uses,
                 const Methods& methods) {
  // An op that stays in float reads the unrounded result of the op before it. Otherwise the
  // outliers that layers add to a residual stream would be clipped. To close a layer's pattern,
  // which has a range that clips none of them, all must read the rounded one.
  std::map<const ir::Operation*, const ActivationSite*> kept_in_float;
  for (const ActivationSite& site : sites) {
    if (!site.skipped_because.empty()) kept_in_float[site.op] = &site;
  }
  Reads reads;
  for (const ActivationSite& site : sites) {
    if (!site.skipped_because.empty()) continue;
    // An op's own settings override those of the op before it.
    for (const ir::ValueId input : site.inputs) reads[{site.op, input}] = site.recipe;
    if (!site.result) continue;
    const bool closes = methods.closes_layers && ops::traits_of(*site.op).is_dense_layer();
    for (const ir::Operation* reader : uses.consumers(*site.result)) {
      const auto kept = kept_in_float.find(reader);
      const bool may_round =
          kept == kept_in_float.end() || (closes && kept->second->is_in_float_unasked());
      if (reader->type == "quantize" || !may_round) continue;
      reads[{reader, *site.result}] = site.recipe;
    }
  }
  return reads;
}

/// Whether an affine encoding has enough less rounding noise than a symmetric one.
bool pays_for_zero_point(const analysis::Range& range) {
  constexpr float kLeastGain = 1.3F;
  const float ratio = 2 * range.magnitude() / (range.high - range.low);
  return ratio * ratio >= kLeastGain;
}

/// Builds pairs, one for all the readers that want the same, and then puts each right after the
/// definition of its value.
class QuantizeDequantizePairs {
 public:
  QuantizeDequantizePairs(ir::Function& function, Ranges ranges)
      : builder_(function), ranges_(std::move(ranges)) {}

  ir::ValueId dequantized(ir::ValueId value, const ActivationRecipe& recipe) {
    const analysis::Range range = ranges_.at(value);
    const bool symmetric =
        recipe.symmetric || (recipe.prefer_symmetric && !pays_for_zero_point(range));
    Encoding encoding =
        choose_encoding(range, recipe.dtype, symmetric, builder_.function()[value].type.dtype);
    // Devices are faster with no zero point. int8 with -128 is uint8 with none, and the reverse.
    const bool is_signed = encoding.dtype == DType::int8;
    if (encoding.zero_point == (is_signed ? -128 : 128)) {
      encoding = {is_signed ? DType::uint8 : DType::int8, encoding.scale, 0};
    }
    const auto [pair, is_new] =
        built_.try_emplace({value, encoding.dtype, encoding.scale, encoding.zero_point});
    if (is_new) pair->second = build(value, encoding);
    return pair->second;
  }

  void insert_into(ir::Block& block) { ir::insert_after_definitions(block, waiting_); }

 private:
  ir::ValueId build(ir::ValueId value, const Encoding& encoding) {
    const DType codes = encoding.dtype;
    builder_.append_to(waiting_[value]);
    const std::string name = builder_.function()[value].name;
    const ir::Type real = builder_.function()[value].type;
    ir::Type integer = real;
    integer.dtype = codes;

    const Tensor scale = Tensor::of({}, {encoding.scale}).as(real.dtype);
    ops::Builder::Inputs inputs = {
        {"input", {value}},
        {"output_dtype", {builder_.text(std::string(dtype_name(codes)))}},
        {"scale", {builder_.constant(scale, name + "_scale")}}};
    if (encoding.zero_point != 0) {
      const Tensor zero_point = Tensor::of({}, {encoding.zero_point}).as(codes);
      inputs.push_back({"zero_point", {builder_.constant(zero_point, name + "_zero_point")}});
    }
    // `dequantize` takes the same, but for the type.
    inputs[0].values = {builder_.typed_op("quantize", inputs, integer, name + "_quantized")};
    inputs.erase(inputs.begin() + 1);
    return builder_.typed_op("dequantize", inputs, real, name + "_dequantized");
  }

  ops::Builder builder_;
  Ranges ranges_;
  std::map<std::tuple<ir::ValueId, DType, float, int32_t>, ir::ValueId> built_;
  ir::Insertions waiting_;
};

}  // namespace

void quantize_activations(ir::Function& function, const analysis::FunctionStatistics& statistics,
                          const Recipe& recipe, const Recorder& recorder) {
  const ir::UseDef uses(function);
  std::vector<ActivationSite> sites = find_activation_sites(function, uses, recipe);
  skip_sites_without_ranges(sites, statistics);
  for (const ActivationSite& site : sites) {
    if (site.skipped_because.empty()) {
      recorder.done(*site.op, Step::activations);
    } else {
      recorder.skipped(*site.op, Step::activations, site.skipped_because);
    }
  }

  const Reads reads = plan_reads(sites, uses, recipe.methods);
  std::set<ir::ValueId> quantized;
  for (const auto& [read, chosen] : reads) quantized.insert(read.second);

  Ranges ranges = choose_ranges(function, quantized, statistics, recipe.methods);
  const analysis::ChannelAxes axes = axes_of_results(function, recipe);
  for (const ActivationSite& site : sites) {
    if (!site.only_closes || !site.result || !quantized.contains(*site.result)) continue;
    const analysis::ChannelHistograms seen = narrowed(*channels_of(statistics, *site.result),
                                                      distinct_range(function, uses, *site.result));
    ranges[*site.result] = closing_range(seen, axes.at(*site.result) > 1).range;
  }

  QuantizeDequantizePairs pairs(function, std::move(ranges));
  ir::edit_each_op(function.body, [&](ir::Operation& op) {
    for (ir::Argument& argument : op.inputs) {
      for (ir::ValueId& value : argument.values) {
        const auto read = reads.find({&op, value});
        if (read != reads.end()) value = pairs.dequantized(value, read->second);
      }
    }
  });
  pairs.insert_into(function.body);
}

}  // namespace russet::optimize
