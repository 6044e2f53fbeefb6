#include "optimize/recipe/config.h"

#include <map>

#include "base/fail.h"

namespace russet::optimize {
namespace {

using formats::Yaml;

constexpr int kVersion = 1;

bool is_none(const Yaml& value) { return value.kind == Yaml::Kind::null || value.is("none"); }

QuantizeMode read_mode(const Yaml& value) {
  using enum QuantizeMode;
  return value.choice<QuantizeMode>(
      {{"auto", automatic}, {"symmetric", symmetric}, {"affine", affine}});
}

void read_weights(const Yaml& value, OpSettings& settings) {
  settings.weights.skip = is_none(value);
  if (!is_none(value)) settings.weights.dtype = read_weight_type(value);
}

void read_activations(const Yaml& value, OpSettings& settings) {
  settings.activations.skip = is_none(value);
  if (is_none(value)) return;
  settings.activations.dtype =
      value.choice<DType>({{"int8", DType::int8}, {"uint8", DType::uint8}});
}

void read_granularity(const Yaml& value, OpSettings& settings) {
  using enum Granularity;
  settings.weights.granularity = value.choice<Granularity>(
      {{"auto", automatic}, {"tensor", tensor}, {"channel", channel}, {"block", block}});
}

void read_pruning(const Yaml& value, OpSettings& settings) {
  Pruning& pruning = settings.prune;
  pruning.fraction.reset();
  pruning.n = pruning.m = 0;
  if (is_none(value)) return;
  const size_t colon = value.scalar.find(':');
  if (colon == std::string::npos) {
    pruning.fraction = value.number(0, 1);
    return;
  }
  Yaml n = value;
  Yaml m = value;
  n.scalar.erase(colon);
  m.scalar.erase(0, colon + 1);
  read_n_of_m(n, m, pruning);
}

void read_pruning_axis(const Yaml& value, OpSettings& settings) {
  using enum ChannelAxis;
  settings.prune.axis =
      value.choice<ChannelAxis>({{"auto", automatic}, {"output", output}, {"input", input}});
}

struct Key {
  std::string_view name;
  Step step;
  /// Empty if both commands have it.
  std::optional<Config::For> only_for;
  void (*read)(const Yaml&, OpSettings&);
};

constexpr auto kCompress = Config::For::compress;
constexpr auto kQuantize = Config::For::quantize;
const Key kKeys[] = {
    {"weights", Step::weights, {}, read_weights},
    {"weight_mode", Step::weights, {}, [](auto& v, auto& s) { s.weights.mode = read_mode(v); }},
    {"granularity", Step::weights, {}, read_granularity},
    {"block_size",
     Step::weights,
     {},
     [](auto& v, auto& s) { s.weights.block_size = v.integer(1); }},
    {"weight_threshold",
     Step::weights,
     {},
     [](auto& v, auto& s) { s.weights.weight_threshold = v.integer(0); }},
    {"activations", Step::activations, kQuantize, read_activations},
    {"activation_mode", Step::activations, kQuantize,
     [](auto& v, auto& s) { s.activations.mode = read_mode(v); }},
    {"palettize", Step::weights, kCompress,
     [](auto& v, auto& s) { s.palettize.bits = is_none(v) ? 0 : read_palette_bits(v); }},
    {"palette", Step::weights, kCompress,
     [](auto& v, auto& s) { s.palettize.method = read_palette_method(v); }},
    {"group_size", Step::weights, kCompress,
     [](auto& v, auto& s) { s.palettize.group_size = is_none(v) ? 0 : v.integer(0); }},
    {"channel_scales", Step::weights, kCompress,
     [](auto& v, auto& s) {
       s.palettize.channel_scales = v.is("auto") ? std::nullopt : std::optional(v.flag());
     }},
    {"prune", Step::weights, kCompress, read_pruning},
    {"prune_block", Step::weights, kCompress,
     [](auto& v, auto& s) { s.prune.block = v.integer(1); }},
    {"prune_axis", Step::weights, kCompress, read_pruning_axis},
    {"fp16", Step::fp16, kCompress, [](auto& v, auto& s) { s.fp16 = v.flag(); }},
    {"decompress", Step::decompress, kCompress, [](auto& v, auto& s) { s.decompress = v.flag(); }},
};

const Key& find_key(const Yaml& setting, Config::For command) {
  std::vector<std::string_view> known;
  for (const Key& key : kKeys) {
    const bool applies = key.only_for.value_or(command) == command;
    if (applies) known.push_back(key.name);
    if (key.name != setting.key) continue;
    if (applies) return key;
    setting.refuse(fmt::format("'{}' is a setting of russet {}", key.name,
                               command == kCompress ? "quantize" : "compress"));
  }
  setting.refuse_key(known);
}

void skip_all(OpSettings& settings) {
  settings.decompress = settings.fp16 = false;
  settings.weights.skip = settings.activations.skip = true;
  settings.palettize.bits = 0;
  read_pruning({}, settings);
}

Config::Entry read_entry(const Yaml& entry, Config::For command) {
  if (entry.is("skip")) {
    return {entry, skip_all};
  }
  if (entry.kind != Yaml::Kind::map) entry.refuse_value("'skip' or a map of settings");
  Config::Entry read{entry, [=](OpSettings& settings) {
                       for (const Yaml& setting : entry.entries())
                         find_key(setting, command).read(setting, settings);
                     }};
  for (const Yaml& setting : entry.entries()) {
    const Step step = find_key(setting, command).step;
    if (!is_none(setting)) read.steps.insert(step);
  }
  return read;
}

std::vector<Config::Entry> read_entries(const Yaml* section,
                                        FunctionRef<Config::Entry(const Yaml&)> read) {
  std::vector<Config::Entry> entries;
  if (section == nullptr) return entries;
  for (const Yaml& entry : section->entries()) entries.push_back(read(entry));
  return entries;
}

Config read_own(const Yaml& root, Config::For command) {
  const Yaml* version = root.find("version");
  if (version != nullptr && version->integer(1) != kVersion) {
    version->refuse(
        fmt::format("this release reads version {}, not {}", kVersion, version->scalar));
  }
  root.allow_only({"version", "all", "by_type", "by_name"});
  if (version == nullptr)
    root.refuse(fmt::format("the file needs the line 'version: {}'", kVersion));
  const auto read = [&](const Yaml& entry) { return read_entry(entry, command); };
  const Yaml* all = root.find("all");
  return {.all = read(all != nullptr ? *all : Yaml{Yaml::Kind::map}),
          .by_type = read_entries(root.find("by_type"), read),
          .by_name = read_entries(root.find("by_name"), read)};
}

Config read_coremltools(const Yaml& root, Config::For command) {
  root.allow_only({"config_type", "global_config", "op_type_configs", "op_name_configs"});
  const Yaml* type = root.find("config_type");
  if (type == nullptr) root.refuse("the file needs a 'config_type'");
  const auto read = [&](const Yaml& entry) {
    return Config::Entry{entry, read_coremltools_entry(entry, *type, command), {Step::weights}};
  };
  const Yaml* all = root.find("global_config");
  return {.is_coremltools = true,
          .all = read(all != nullptr ? *all : Yaml()),
          .by_type = read_entries(root.find("op_type_configs"), read),
          .by_name = read_entries(root.find("op_name_configs"), read)};
}

}  // namespace

DType read_weight_type(const Yaml& value) {
  using enum DType;
  return value.choice<DType>({{"int8", int8}, {"uint8", uint8}, {"int4", int4}, {"uint4", uint4}});
}

int read_palette_bits(const Yaml& value) {
  const int bits = value.scalar.size() == 1 ? value.scalar[0] - '0' : 0;
  if (!is_palette_width(bits)) value.refuse_value("1, 2, 3, 4, 6 or 8");
  return bits;
}

PaletteMethod read_palette_method(const Yaml& value) {
  using enum PaletteMethod;
  return value.choice<PaletteMethod>(
      {{"kmeans", kmeans}, {"uniform", uniform}, {"unique", unique}});
}

void read_n_of_m(const Yaml& n, const Yaml& m, Pruning& pruning) {
  pruning.n = n.integer(0);
  pruning.m = m.integer(1);
  if (pruning.n > pruning.m)
    n.refuse(fmt::format("cannot prune {} of every {}", pruning.n, pruning.m));
}

Config read_config(const std::string& path, Config::For command) {
  return at_place({.file = path},
                  [&] { return config_from(formats::read_yaml(path), path, command); });
}

Config config_from(const Yaml& root, const std::string& path, Config::For command) {
  const bool is_coremltools =
      root.find("config_type") != nullptr || root.find("global_config") != nullptr;
  Config config = is_coremltools ? read_coremltools(root, command) : read_own(root, command);
  config.path = path;
  return config;
}

ByOp<OpSettings> apply(const Config& config, const OpIndex& index, ByOp<OpSettings> settings) {
  at_place({.file = config.path}, [&] {
    for_each_entry(settings, config.all.edit);
    for (const Config::Entry& entry : config.by_type) {
      const std::string& type = entry.place.key;
      if (!index.has_type(type)) entry.place.refuse(index.unknown_type(type));
      entry.edit(settings.by_type.try_emplace(type, settings.all).first->second);
    }
    for (const Config::Entry& entry : config.by_name) {
      const std::string& name = entry.place.key;
      const OpIndex::Named* named = index.find_name(name);
      if (named == nullptr) entry.place.refuse(index.unknown_name(name));
      const auto typed = settings.by_type.find(named->type);
      const OpSettings& inherited = typed != settings.by_type.end() ? typed->second : settings.all;
      entry.edit(settings.by_name.try_emplace(name, inherited).first->second);
    }
  });
  return settings;
}

}  // namespace russet::optimize
