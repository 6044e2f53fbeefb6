#pragma once

#include "optimize/recipe/recipe.h"

namespace russet::optimize {

/// All that options and a configuration file can ask of one op, before it is resolved.
struct OpSettings {
  bool decompress = false;
  bool fp16 = false;
  Pruning prune;
  Palettization palettize;
  /// Its threshold holds for pruning and palettes too.
  QuantizeSettings weights = {.skip = true};
  QuantizeSettings activations = {.skip = true};

  bool changes_weights() const { return prune.is_on() || palettize.is_on() || !weights.skip; }
};

// Each of these throws ErrorCode::bad_argument for a value that is out of range.
void check_weights(const QuantizeSettings& settings);
void check_activations(const QuantizeSettings& settings);
void check_pruning(const Pruning& pruning);
void check_palette(const Palettization& palette);

/// Applies the options that override the settings of all weights.
void override_weights(QuantizeSettings& settings, WeightFormat format, Granularity granularity,
                      int block_size);

/// Whether there is a palette that can have a scale for each channel.
bool takes_channel_scales(const OpSettings& settings);

/// With neither GPTQ nor any scaling.
WeightRecipe weight_recipe(const OpSettings& settings);

/// A sentence for each setting of weights that is given, and that no entry has a use for.
std::vector<std::string> unused_weight_settings(const ByOp<OpSettings>& settings);

}  // namespace russet::optimize
