// The entries of an OptimizationConfig. Unlike Russet's, each replaces all the settings of its
// kind, and what it leaves out has coremltools' default.

#include <limits>

#include "base/fail.h"
#include "optimize/recipe/config.h"

namespace russet::optimize {
namespace {

using formats::Yaml;

/// Null if it is left out or is null.
const Yaml* given(const Yaml& entry, std::string_view key) {
  const Yaml* value = entry.find(key);
  return value != nullptr && value->kind != Yaml::Kind::null ? value : nullptr;
}

const Yaml& needed(const Yaml& entry, std::string_view key) {
  const Yaml* value = given(entry, key);
  if (value == nullptr) entry.refuse(fmt::format("'{}' needs '{}'", entry.key, key));
  return *value;
}

int integer_or(const Yaml& entry, std::string_view key, int min, int fallback) {
  const Yaml* value = given(entry, key);
  return value != nullptr ? value->integer(min) : fallback;
}

void allow_only(const Yaml& entry, std::vector<std::string_view> keys) {
  keys.insert(keys.end(), {"config_type", "weight_threshold"});
  entry.allow_only(keys);
}

void read_quantizer(const Yaml& entry, OpSettings& settings) {
  allow_only(entry, {"mode", "dtype", "granularity", "block_size"});
  settings.activations.skip = entry.kind == Yaml::Kind::null;
  QuantizeSettings& weights = settings.weights;
  weights = {.skip = settings.activations.skip,
             .mode = QuantizeMode::symmetric,
             .granularity = Granularity::channel};
  if (const Yaml* mode = given(entry, "mode")) {
    weights.mode = mode->choice<QuantizeMode>(
        {{"linear_symmetric", QuantizeMode::symmetric}, {"linear", QuantizeMode::affine}});
  }
  if (const Yaml* dtype = given(entry, "dtype")) weights.dtype = read_weight_type(*dtype);
  if (const Yaml* granularity = given(entry, "granularity")) {
    using enum Granularity;
    weights.granularity = granularity->choice<Granularity>(
        {{"per_tensor", tensor}, {"per_channel", channel}, {"per_block", block}});
  }
  if (weights.granularity != Granularity::block) return;
  weights.block_size = integer_or(entry, "block_size", 0, 32);
  if (weights.block_size == 0) weights.granularity = Granularity::channel;
}

void read_palettizer(const Yaml& entry, OpSettings& settings) {
  allow_only(entry, {"mode", "nbits", "granularity", "group_size", "channel_axis", "cluster_dim",
                     "enable_per_channel_scale", "num_kmeans_workers"});
  Palettization& palette = settings.palettize;
  palette = {};
  if (entry.kind == Yaml::Kind::null) return;
  if (integer_or(entry, "cluster_dim", 1, 1) != 1) {
    needed(entry, "cluster_dim").refuse("Russet makes no vector palettes; 'cluster_dim' must be 1");
  }
  if (const Yaml* scaled = given(entry, "enable_per_channel_scale"); scaled && scaled->flag()) {
    scaled->refuse(
        "Russet makes no palettes with per-channel scales, which are reported to fail on macOS 26; "
        "use per_grouped_channel");
  }
  if (const Yaml* mode = given(entry, "mode")) palette.method = read_palette_method(*mode);
  const bool takes_any_bits = palette.method == PaletteMethod::unique && !given(entry, "nbits");
  palette.bits = takes_any_bits ? 8 : read_palette_bits(needed(entry, "nbits"));
  const Yaml* granularity = given(entry, "granularity");
  if (granularity &&
      granularity->choice<bool>({{"per_tensor", false}, {"per_grouped_channel", true}})) {
    palette.group_size = integer_or(entry, "group_size", 0, 32);
  }
  if (const Yaml* axis = given(entry, "channel_axis"))
    palette.group_axis = axis->integer(-Shape::kMaxRank);
}

void read_magnitude_pruner(const Yaml& entry, OpSettings& settings) {
  allow_only(entry, {"target_sparsity", "block_size", "n_m_ratio", "dim"});
  Pruning& pruning = settings.prune;
  pruning = {};
  if (entry.kind == Yaml::Kind::null) return;
  if (const Yaml* ratio = given(entry, "n_m_ratio")) {
    if (ratio->kind != Yaml::Kind::list || ratio->children.size() != 2)
      ratio->refuse_value("[n, m]");
    if (given(entry, "target_sparsity") || given(entry, "block_size")) {
      ratio->refuse("'n_m_ratio' goes with neither 'target_sparsity' nor 'block_size'");
    }
    read_n_of_m(ratio->children[0], ratio->children[1], pruning);
  } else {
    pruning.fraction = needed(entry, "target_sparsity").number(0, 1);
    pruning.block = integer_or(entry, "block_size", 1, 1);
  }
  if (const Yaml* dim = given(entry, "dim")) {
    pruning.axis =
        dim->choice<ChannelAxis>({{"0", ChannelAxis::output}, {"1", ChannelAxis::input}});
  }
}

void read_threshold_pruner(const Yaml& entry, OpSettings& settings) {
  allow_only(entry, {"threshold", "minimum_sparsity_percentile"});
  Pruning& pruning = settings.prune;
  pruning = {};
  if (entry.kind == Yaml::Kind::null) return;
  pruning = {.fraction = 0, .below = 1e-12, .min_sparsity = 0.5};
  if (const Yaml* threshold = given(entry, "threshold")) {
    pruning.below = threshold->number(0, std::numeric_limits<double>::infinity());
  }
  if (const Yaml* least = given(entry, "minimum_sparsity_percentile")) {
    pruning.min_sparsity = least->number(0, 1);
  }
}

}  // namespace

Config::Edit read_coremltools_entry(const Yaml& entry, const Yaml& type, Config::For command) {
  const Yaml* own_type = given(entry, "config_type");
  const Yaml& chosen = own_type != nullptr ? *own_type : type;
  const auto read = chosen.choice<void (*)(const Yaml&, OpSettings&)>(
      {{"OpLinearQuantizerConfig", read_quantizer},
       {"OpPalettizerConfig", read_palettizer},
       {"OpMagnitudePrunerConfig", read_magnitude_pruner},
       {"OpThresholdPrunerConfig", read_threshold_pruner}});
  if (command == Config::For::quantize && read != read_quantizer) {
    chosen.refuse(fmt::format("an {} is for russet compress", chosen.scalar));
  }
  return [=](OpSettings& settings) {
    read(entry, settings);
    settings.weights.weight_threshold =
        integer_or(entry, "weight_threshold", 0, QuantizeSettings().weight_threshold);
  };
}

}  // namespace russet::optimize
