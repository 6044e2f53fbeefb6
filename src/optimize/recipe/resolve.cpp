#include "optimize/recipe/resolve.h"

#include "base/fail.h"
#include "optimize/recipe/config.h"

namespace russet::optimize {
namespace {

/// Indexes a model only if a setting names a part of it.
class LazyIndex {
 public:
  explicit LazyIndex(const ir::Model& model) : model_(model) {}
  const OpIndex& get() { return index_ ? *index_ : index_.emplace(model_); }

 private:
  const ir::Model& model_;
  std::optional<OpIndex> index_;
};

/// The two tables of `quantize`, which have keys of their own.
struct QuantizeTables {
  ByOp<OpSettings> weights;
  ByOp<OpSettings> activations;
};

/// As in coremltools, a key in the options that matches nothing is no error.
void add_requests(const SettingsByOp& settings, Step step, LazyIndex& index, Recipe& recipe) {
  for (const auto& [type, entry] : settings.by_type) {
    if (!index.get().has_type(type)) {
      recipe.notes.push_back(index.get().unknown_type(type));
    } else if (!entry.skip) {
      recipe.requests.push_back({step, type});
    }
  }
  for (const auto& [name, entry] : settings.by_name) {
    const OpIndex::Named* named = index.get().find_name(name);
    if (named == nullptr) {
      recipe.notes.push_back(index.get().unknown_name(name));
    } else if (!entry.skip) {
      recipe.requests.push_back({step, {}, name, named->ops});
    }
  }
}

/// The config must have been applied, which checks its names.
void add_requests(const Config& config, const OpIndex& index, Recipe& recipe) {
  for (const Step step : config.all.steps) recipe.requests.push_back({step});
  for (const Config::Entry& entry : config.by_type) {
    for (const Step step : entry.steps) recipe.requests.push_back({step, entry.place.key});
  }
  for (const Config::Entry& entry : config.by_name) {
    const std::string& name = entry.place.key;
    for (const Step step : entry.steps)
      recipe.requests.push_back({step, {}, name, index.find_name(name)->ops});
  }
}

void apply_config(const QuantizeOptions& options, LazyIndex& index, QuantizeTables& tables,
                  Recipe& recipe) {
  const Config config = read_config(options.config, Config::For::quantize);
  tables.activations = apply(config, index.get(), std::move(tables.activations));
  const size_t first = recipe.requests.size();
  add_requests(config, index.get(), recipe);

  // A file of coremltools' does not say what it is for: the weights, unless those are left alone.
  if (!config.is_coremltools || options.weights != WeightFormat::none) {
    tables.weights = apply(config, index.get(), std::move(tables.weights));
    return;
  }
  for_each_entry(tables.activations, [](OpSettings& entry) { entry.activations = entry.weights; });
  for (Request& request : std::span(recipe.requests).subspan(first))
    request.step = Step::activations;
}

void resolve_activations(const QuantizeOptions& options, const ByOp<OpSettings>& settings,
                         Recipe& recipe) {
  recipe.activations = map_entries(settings, [&](const OpSettings& entry) {
    const QuantizeSettings& given = entry.activations;
    check_activations(given);
    return ActivationRecipe{
        !given.skip, given.dtype, given.mode == QuantizeMode::symmetric,
        /*quantize_any_sum=*/true,
        given.mode == QuantizeMode::automatic && options.method == RangeMethod::automatic};
  });
  recipe.activations.all.quantize_any_sum = false;
  recipe.steps.insert(Step::activations);
  if (options.correct_bias.value_or(options.method == RangeMethod::automatic))
    recipe.steps.insert(Step::correct_bias);
}

void resolve_weights(const QuantizeOptions& options, bool has_samples, ByOp<OpSettings> settings,
                     Recipe& recipe) {
  const bool is_on = options.weights != WeightFormat::none;
  const bool may_use_gptq = has_samples && options.rounding != WeightRounding::nearest;
  recipe.weights = map_entries(settings, [&](const OpSettings& entry) {
    check_weights(entry.weights);
    WeightRecipe weight = is_on ? weight_recipe(entry) : WeightRecipe();
    const int bits = weight.linear ? bit_width(weight.linear->codes) : 0;
    weight.gptq = may_use_gptq && bits == 4;
    // The estimate by which scales are chosen is for 8-bit weights.
    const bool by_default = options.method == RangeMethod::automatic && bits == 8;
    const bool may_scale = recipe.has(Step::activations) && !entry.weights.skip;
    weight.equalize = may_scale && options.equalize.value_or(by_default);
    weight.smooth = may_scale && options.smooth.value_or(by_default);
    return weight;
  });
  if (is_on) recipe.steps.insert(Step::weights);
  if (any_entry(recipe.weights, &WeightRecipe::gptq)) recipe.steps.insert(Step::gptq);
  if (any_entry(recipe.weights, &WeightRecipe::equalize)) recipe.steps.insert(Step::equalize);
  if (any_entry(recipe.weights, &WeightRecipe::smooth)) recipe.steps.insert(Step::smooth);

  if (!is_on) for_each_entry(settings, [](OpSettings& entry) { entry.weights.skip = true; });
  for (std::string& note : unused_weight_settings(settings))
    recipe.notes.push_back(std::move(note));
}

void check_quantizing(const QuantizeOptions& options, bool has_samples, const Recipe& recipe) {
  const bool has_activations = recipe.has(Step::activations);
  require_argument(has_activations || recipe.has(Step::weights),
                   "there is nothing to do: weights and activations are both none");
  require_argument(
      !has_activations || has_samples || !options.stats.empty(),
      "quantizing activations needs sample data; give some, or set activations to none");
  require_argument(options.rounding != WeightRounding::gptq || has_samples,
                   "GPTQ needs sample data; give some, or round to nearest");
  require_argument(options.percentile > 50 && options.percentile <= 100,
                   "the percentile must be above 50 and at most 100, not {}", options.percentile);
  const bool needs_activations = options.equalize == true || options.smooth == true ||
                                 options.correct_bias == true || options.all_products ||
                                 !options.stats.empty();
  require_argument(has_activations || !needs_activations,
                   "statistics, equalizing, smoothing, bias correction and quantizing all products "
                   "need activations to be int8");
}

void note_unused_options(const QuantizeOptions& options, Recipe& recipe) {
  const auto note_if = [&](bool is_unused, const char* note) {
    if (is_unused) recipe.notes.emplace_back(note);
  };
  note_if(options.method != RangeMethod::automatic && !recipe.has(Step::activations),
          "the range method was not used: activations stay in float");
  note_if(options.percentile != QuantizeOptions().percentile &&
              options.method != RangeMethod::percentile,
          "the percentile was not used: it is for the method 'percentile'");
  note_if(options.rounding == WeightRounding::gptq && !recipe.has(Step::gptq),
          "GPTQ was not used: it is for 4-bit weights");
  if (options.equalize == true) recipe.requests.push_back({Step::equalize});
  if (options.smooth == true) recipe.requests.push_back({Step::smooth});
  if (options.correct_bias == true) recipe.requests.push_back({Step::correct_bias});

  const auto overrules = [&](Step step) {
    return std::any_of(recipe.requests.begin(), recipe.requests.end(),
                       [&](const Request& request) { return request.step == step; });
  };
  note_if(options.weights == WeightFormat::none && overrules(Step::weights),
          "the settings for weights were not used: the option 'weights' is none");
  note_if(options.activations == ActivationFormat::none && overrules(Step::activations),
          "the settings for activations were not used: the option 'activations' is none");
}

/// A configuration file may complete the options, so these are errors only without one.
void check_compressing(const OpSettings& all) {
  const QuantizeSettings& weights = all.weights;
  const bool has_scales = weights.granularity != Granularity::automatic || weights.block_size != 0;
  require_argument(all.prune.block == 1 || all.prune.fraction,
                   "a block to prune needs a fraction to prune");
  require_argument(all.palettize.group_size == 0 || all.palettize.is_on(),
                   "a group size needs a palette");
  require_argument(!has_scales || !weights.skip,
                   "a granularity or a block size needs integer weights");
  require_argument(
      !has_scales || !all.palettize.is_on() || weights.granularity == Granularity::tensor,
      "the tables of a palette are quantized per tensor");
  require_argument(
      all.decompress || all.fp16 || all.changes_weights(),
      "there is nothing to do: ask for a palette, pruning, integer weights, fp16 or decompression");
}

void check_budget(const CompressOptions& options, bool has_data) {
  if (!options.bits && !options.size) {
    require_argument(options.save_config.empty(), "only a budget of bits or size writes a config");
    return;
  }
  require_argument(!options.bits || !options.size, "give either bits or a size");
  require_argument(!options.bits || (*options.bits > 0 && *options.bits <= 32),
                   "the bits must be above 0 and at most 32, not {}", options.bits.value_or(0));
  require_argument(has_data, "a budget is spent by measuring, so it needs sample data or a text");
  require_argument(
      !options.palettize.is_on() && options.palettize.method == PaletteMethod::kmeans &&
          !options.prune.is_on() && options.weights == WeightFormat::none && options.config.empty(),
      "a budget chooses each weight's form, so it takes no palette, pruning, integer "
      "weights or config");
}

/// The entry that a request is about.
template <typename T>
const T& entry_for(const ByOp<T>& table, const Request& request) {
  if (const auto named = table.by_name.find(request.name); named != table.by_name.end())
    return named->second;
  const auto typed = table.by_type.find(request.type);
  return typed != table.by_type.end() ? typed->second : table.all;
}

/// Adds a request for each step that all ops are to take, and drops those that turn a step off.
void settle_requests(Recipe& recipe) {
  for (const Step step : {Step::decompress, Step::fp16, Step::activations, Step::weights})
    recipe.requests.push_back({step});
  std::erase_if(recipe.requests, [&](const Request& request) {
    switch (request.step) {
      case Step::decompress: return !entry_for(recipe.decompress, request);
      case Step::fp16: return !entry_for(recipe.fp16, request);
      case Step::activations: return !entry_for(recipe.activations, request).quantize;
      case Step::weights: return !entry_for(recipe.weights, request).compresses();
      default: return false;
    }
  });
}

Recipe resolve_compression(ByOp<OpSettings> settings, const Config* config,
                           std::span<const ir::Model> parts, bool has_data) {
  Recipe recipe;
  if (config != nullptr) {
    const OpIndex index(parts);
    settings = apply(*config, index, std::move(settings));
    add_requests(*config, index, recipe);
  }
  recipe.decompress = map_entries(settings, &OpSettings::decompress);
  recipe.fp16 = map_entries(settings, &OpSettings::fp16);
  recipe.weights = map_entries(settings, [&](const OpSettings& entry) {
    WeightRecipe weight = weight_recipe(entry);
    Palettization& palette = weight.palette;
    weight.gptq = has_data && palette.method != PaletteMethod::unique;
    palette.channel_scales = takes_channel_scales(entry) &&
                             palette.channel_scales.value_or(has_data && palette.bits < 8);
    return weight;
  });
  recipe.notes = unused_weight_settings(settings);
  if (any_entry(settings, &OpSettings::decompress)) recipe.steps.insert(Step::decompress);
  if (any_entry(settings, &OpSettings::fp16)) recipe.steps.insert(Step::fp16);
  if (any_entry(settings, &OpSettings::changes_weights)) recipe.steps.insert(Step::weights);
  settle_requests(recipe);
  return recipe;
}

}  // namespace

Recipe resolve(const QuantizeOptions& options, const ir::Model& model, bool has_samples) {
  Recipe recipe{.methods = Methods(options)};
  SettingsByOp given = options.weight_settings;
  override_weights(given.all, options.weights, options.granularity, options.block_size);
  QuantizeTables tables = {
      map_entries(given,
                  [](const QuantizeSettings& entry) { return OpSettings{.weights = entry}; }),
      map_entries(options.activation_settings, [](const QuantizeSettings& entry) {
        return OpSettings{.weights = entry, .activations = entry};
      })};

  LazyIndex index(model);
  add_requests(options.weight_settings, Step::weights, index, recipe);
  add_requests(options.activation_settings, Step::activations, index, recipe);
  bool has_activations = options.activations != ActivationFormat::none;
  if (!options.config.empty()) {
    apply_config(options, index, tables, recipe);
    has_activations &= any_entry(tables.activations,
                                 [](const OpSettings& entry) { return !entry.activations.skip; });
  }

  if (has_activations) resolve_activations(options, tables.activations, recipe);
  resolve_weights(options, has_samples, tables.weights, recipe);
  // The loss of narrower weights is no fault of the activations.
  const auto is_narrow = [](const WeightRecipe& weight) {
    return weight.linear && bit_width(weight.linear->codes) < 8;
  };
  recipe.spares_harmful_layers = has_activations && options.method == RangeMethod::automatic &&
                                 !any_entry(recipe.weights, is_narrow);
  check_quantizing(options, has_samples, recipe);
  note_unused_options(options, recipe);
  settle_requests(recipe);
  return recipe;
}

Recipe resolve(const CompressOptions& options, std::span<const ir::Model> parts, bool has_data) {
  ByOp<OpSettings> settings = {
      {options.decompress, options.fp16, options.prune, options.palettize}};
  OpSettings& all = settings.all;
  all.weights.skip = options.weights == WeightFormat::none;
  override_weights(all.weights, options.weights, options.granularity, options.block_size);
  check_weights(all.weights);
  check_pruning(all.prune);
  check_palette(all.palettize);
  check_budget(options, has_data);
  if (options.bits || options.size) {
    all.palettize.bits = 4;
    all.palettize.group_size = 0;
  }

  if (options.config.empty()) {
    check_compressing(all);
    return resolve_compression(settings, nullptr, parts, has_data);
  }
  const Config config = read_config(options.config, Config::For::compress);
  return resolve_compression(settings, &config, parts, has_data);
}

Recipe resolve_config(const std::string& text, std::span<const ir::Model> parts) {
  const Config config = config_from(formats::parse_yaml(text), {}, Config::For::compress);
  return resolve_compression({}, &config, parts, true);
}

std::vector<Recipe> by_part(const Recipe& recipe, std::span<const ir::Model> parts) {
  std::vector<Recipe> recipes(parts.size(), recipe);
  for (size_t i = 0; i < parts.size() && parts.size() > 1; ++i) {
    const std::string prefix = prefix_of_part(parts, i);
    const auto narrow = [&](const auto& from, auto& to) {
      for (const auto& [name, entry] : from.by_name) {
        if (name.starts_with(prefix)) to.by_name[name.substr(prefix.size())] = entry;
      }
    };
    narrow(recipe.decompress, recipes[i].decompress);
    narrow(recipe.fp16, recipes[i].fp16);
    narrow(recipe.weights, recipes[i].weights);
  }
  return recipes;
}

}  // namespace russet::optimize
