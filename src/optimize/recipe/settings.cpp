#include "optimize/recipe/settings.h"

#include "base/fail.h"

namespace russet::optimize {
namespace {

constexpr int kDefaultBlockSize = 32;

LinearScheme linear_scheme(const QuantizeSettings& settings, bool is_for_tables) {
  Granularity granularity = is_for_tables ? Granularity::tensor : settings.granularity;
  if (granularity == Granularity::automatic) {
    const bool has_blocks = settings.block_size != 0 || bit_width(settings.dtype) < 8;
    granularity = has_blocks ? Granularity::block : Granularity::channel;
  }
  const int block_size = settings.block_size != 0 ? settings.block_size : kDefaultBlockSize;
  return {settings.dtype, settings.mode != QuantizeMode::affine, granularity,
          granularity == Granularity::block ? block_size : 0};
}

}  // namespace

void check_weights(const QuantizeSettings& settings) {
  const DType dtype = settings.dtype;
  require_argument(is_integer(dtype) && (bit_width(dtype) == 8 || bit_width(dtype) == 4),
                   "cannot quantize weights to {}; use int8, uint8, int4 or uint4", dtype);
  require_argument(settings.block_size >= 0, "the block size must be 1 or more, not {}",
                   settings.block_size);
  require_argument(settings.weight_threshold >= 0, "the weight threshold cannot be negative");
}

void check_activations(const QuantizeSettings& settings) {
  require_argument(settings.dtype == DType::int8 || settings.dtype == DType::uint8,
                   "cannot quantize activations to {}; use int8 or uint8", settings.dtype);
}

void check_pruning(const Pruning& pruning) {
  const double fraction = pruning.fraction.value_or(0);
  require_argument(fraction >= 0 && fraction <= 1,
                   "the fraction to prune must be from 0 to 1, not {}", fraction);
  require_argument(pruning.block >= 1, "a block to prune must be 1 or more, not {}", pruning.block);
  require_argument(pruning.n >= 0 && pruning.n <= pruning.m, "cannot prune {} of every {}",
                   pruning.n, pruning.m);
  require_argument(pruning.m == 0 || (!pruning.fraction && pruning.block == 1),
                   "n:m pruning takes neither a fraction nor a block");
}

void check_palette(const Palettization& palette) {
  require_argument(!palette.is_on() || is_palette_width(palette.bits),
                   "a palette has 1, 2, 3, 4, 6 or 8 bits, not {}", palette.bits);
  require_argument(palette.group_size >= 0, "the group size must be 1 or more, not {}",
                   palette.group_size);
}

void override_weights(QuantizeSettings& settings, WeightFormat format, Granularity granularity,
                      int block_size) {
  require_argument(
      block_size == 0 || granularity == Granularity::automatic || granularity == Granularity::block,
      "a block size needs the granularity 'block'");
  if (format == WeightFormat::int4) {
    const bool is_unsigned = settings.dtype == DType::uint8 || settings.dtype == DType::uint4;
    settings.dtype = is_unsigned ? DType::uint4 : DType::int4;
  }
  if (granularity != Granularity::automatic) settings.granularity = granularity;
  if (block_size != 0) settings.block_size = block_size;
}

bool takes_channel_scales(const OpSettings& settings) {
  return settings.palettize.is_on() && settings.palettize.method == PaletteMethod::kmeans &&
         !settings.prune.is_on() && settings.weights.skip;
}

WeightRecipe weight_recipe(const OpSettings& settings) {
  WeightRecipe recipe{.threshold = settings.weights.weight_threshold};
  if (settings.prune.is_on()) recipe.pruning = settings.prune;
  if (settings.palettize.is_on()) recipe.palette = settings.palettize;
  if (!settings.weights.skip)
    recipe.linear = linear_scheme(settings.weights, recipe.palette.is_on());
  return recipe;
}

std::vector<std::string> unused_weight_settings(const ByOp<OpSettings>& settings) {
  using Test = bool (*)(const OpSettings&);
  struct Dependent {
    Test is_given;
    Test is_used;
    const char* note;
  };
  const Test has_palette = [](const OpSettings& s) { return s.palettize.is_on(); };
  const Dependent dependents[] = {
      {[](const OpSettings& s) { return s.weights.block_size != 0; },
       [](const OpSettings& s) {
         return weight_recipe(s).linear.value_or(LinearScheme()).block_size != 0;
       },
       "the block size was not used: no weight is quantized in blocks"},
      {[](const OpSettings& s) { return s.weights.granularity != Granularity::automatic; },
       [](const OpSettings& s) {
         return !s.weights.skip &&
                (!s.palettize.is_on() || s.weights.granularity == Granularity::tensor);
       },
       "the granularity was not used: it is for weights that become integers"},
      {[](const OpSettings& s) { return s.palettize.group_size != 0; }, has_palette,
       "the group size was not used: there is no palette"},
      {[](const OpSettings& s) { return s.palettize.method != PaletteMethod::kmeans; }, has_palette,
       "the palette's method was not used: there is no palette"},
      {[](const OpSettings& s) { return s.palettize.channel_scales.value_or(false); },
       takes_channel_scales,
       "channel scales were not used: they are for k-means palettes, without pruning or integer "
       "weights"},
      {[](const OpSettings& s) { return s.prune.block != 1; },
       [](const OpSettings& s) { return s.prune.fraction.has_value(); },
       "the block to prune was not used: there is no fraction to prune"},
  };
  std::vector<std::string> notes;
  for (const auto& [is_given, is_used, note] : dependents) {
    if (any_entry(settings, is_given) && !any_entry(settings, is_used)) notes.emplace_back(note);
  }
  return notes;
}

}  // namespace russet::optimize
