#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "russet/fields.h"
#include "russet/progress.h"
#include "russet/quantize.h"

namespace russet {

/// A weight's axis that serves different outputs, or the one that is summed over.
enum class ChannelAxis { automatic, output, input };
constexpr std::string_view spellings(ChannelAxis /*any*/) { return "auto|output|input"; }

/// Which of a weight's elements become zero. Zeros are not stored.
struct Pruning {
  /// The share with the least magnitude. With 0, only those that are zero already.
  std::optional<double> fraction;
  /// With `fraction`: so many neighbouring channels go or stay together, by their norm.
  int block = 1;
  /// In place of `fraction`: the `n` least of every `m` neighbouring channels.
  int n = 0;
  int m = 0;
  /// Automatic is the output for blocks and the input for n:m.
  ChannelAxis axis = ChannelAxis::automatic;
  /// Also those of at most this magnitude.
  double below = 0;
  /// A weight that would have a smaller share of zeros is skipped.
  double min_sparsity = 0;

  bool is_on() const { return fraction.has_value() || m != 0; }
  auto operator<=>(const Pruning&) const = default;

  RUSSET_FIELDS(fraction, block, n, m, axis, below, min_sparsity)
};

enum class PaletteMethod {
  kmeans,   ///< The table with the least squared error.
  uniform,  ///< Evenly spaced from the least value to the greatest.
  unique,   ///< The weight's own values, in the fewest bits up to those given. Else it is skipped.
};
constexpr std::string_view spellings(PaletteMethod /*any*/) { return "kmeans|uniform|unique"; }

/// Stores each element as an index into a table.
struct Palettization {
  /// 1, 2, 3, 4, 6 or 8; 0 turns it off.
  int bits = 0;
  /// The output channels that share a table; 0 for all.
  int group_size = 0;
  PaletteMethod method = PaletteMethod::kmeans;
  /// The axis to group in place of the output's. It may count from the end.
  std::optional<int> group_axis;

  bool is_on() const { return bits != 0; }
  auto operator<=>(const Palettization&) const = default;

  RUSSET_FIELDS(bits, group_size, method, group_axis)
};

/// The steps that are asked for happen in the order of the fields.
struct CompressOptions {
  /// Expands compressed weights, which the other steps would leave as they are.
  bool decompress = false;
  /// Turns fp32 ops and constants into fp16. Inputs and outputs keep their types.
  bool fp16 = false;
  Pruning prune;
  Palettization palettize;
  /// Linear quantization, as in QuantizeOptions: of the weight, or of its table if it has one.
  WeightFormat weights = WeightFormat::none;
  Granularity granularity = Granularity::automatic;
  int block_size = 0;

  /// A YAML file whose settings, by op type and op name, override those above.
  std::string config;
  /// 0 uses every core that the process may.
  int threads = 0;
  /// Replaces an existing output.
  bool force = false;
  ProgressCallback progress;

  RUSSET_FIELDS(decompress, fp16, prune, palettize, weights, granularity, block_size, config,
                threads, force, progress)
};

/// What one step did to an op or to one of its weights.
struct CompressOutcome {
  /// The function or the pipeline stage that holds the op; empty if the model has only one.
  std::string function;
  std::string name;
  std::string type;
  /// Such as "decompressed", "fp16" or "pruned, 4-bit palette". Empty if it was skipped.
  std::string change;
  std::string skipped_because;

  RUSSET_FIELDS(function, name, type, change, skipped_because)
};

struct CompressReport {
  int64_t bytes_before = 0;
  int64_t bytes_after = 0;
  /// The oldest system that loads the model, such as "iOS17".
  std::string minimum_os_before;
  std::string minimum_os_after;
  std::vector<CompressOutcome> ops;
  double seconds = 0;
  /// A sentence for each thing that was asked for and not done, unless `ops` says so.
  std::vector<std::string> not_done;

  RUSSET_FIELDS(bytes_before, bytes_after, minimum_os_before, minimum_os_after, ops, seconds,
                not_done)
};

/// Writes a compressed copy of `model` to `output`, an .mlpackage that appears whole or not at all.
CompressReport compress(const std::string& model, const std::string& output,
                        const CompressOptions& options);

}  // namespace russet
