#pragma once

#include <functional>
#include <string>
#include <vector>

#include "formats/yaml.h"
#include "optimize/recipe/op_index.h"
#include "optimize/recipe/settings.h"

namespace russet::optimize {

/// A configuration file, as edits to the settings of all ops, of types and of names.
struct Config {
  enum class For { compress, quantize };
  using Edit = std::function<void(OpSettings&)>;
  struct Entry {
    /// Its key is the type or the name.
    formats::Yaml place;
    Edit edit;
    /// Those whose settings it gives.
    std::set<Step> steps;
  };

  std::string path;
  bool is_coremltools = false;
  Entry all;
  std::vector<Entry> by_type;
  std::vector<Entry> by_name;
};

/// Reads Russet's format or that of coremltools' OptimizationConfig. Throws for a setting that the
/// command does not have.
Config read_config(const std::string& path, Config::For command);
/// The same, for a file that has been parsed.
Config config_from(const formats::Yaml& root, const std::string& path, Config::For command);

/// Edits the settings for all ops, then by type, then by name, so that each inherits from the last.
/// Throws for a type or a name that no op of the model has.
ByOp<OpSettings> apply(const Config& config, const OpIndex& index, ByOp<OpSettings> settings);

/// The edit for an entry of coremltools'. `type` is the file's `config_type`.
Config::Edit read_coremltools_entry(const formats::Yaml& entry, const formats::Yaml& type,
                                    Config::For command);

// Values that both formats have.
DType read_weight_type(const formats::Yaml& value);
int read_palette_bits(const formats::Yaml& value);
PaletteMethod read_palette_method(const formats::Yaml& value);
void read_n_of_m(const formats::Yaml& n, const formats::Yaml& m, Pruning& pruning);

}  // namespace russet::optimize
