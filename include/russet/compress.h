#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "russet/fields.h"
#include "russet/progress.h"
#include "russet/quantize.h"
#include "russet/samples.h"
#include "russet/text.h"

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
  /// Gives each output channel a scale, and makes the tables int8. That needs iOS18. By default it
  /// is on if there is data and fewer than 8 bits.
  std::optional<bool> channel_scales;

  bool is_on() const { return bits != 0; }
  auto operator<=>(const Palettization&) const = default;

  RUSSET_FIELDS(bits, group_size, method, group_axis, channel_scales)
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

  /// A budget, in place of a palette: the mean bits of a weight, or the bytes of the whole output.
  /// Each weight then gets the form that is worth its bytes. It needs data.
  std::optional<double> bits;
  std::optional<int64_t> size;
  /// Where a budget writes its choice, as a configuration file. By default that is beside the
  /// output, and ends in .config.yaml.
  std::string save_config;
  /// The samples to calibrate on. 0 is 128. A text has its own limit, of which 0 is 32,768 tokens.
  int max_samples = 0;
  /// The agreement, as compare() measures it, that the held-out data must show. If nothing else is
  /// asked for, this finds the smallest budget of bits that does.
  std::optional<double> min_agreement;
  TaskOptions judging;
  /// As in ModelOptions.
  std::string device = "cpu";

  RUSSET_FIELDS(decompress, fp16, prune, palettize, weights, granularity, block_size, config,
                threads, force, progress, bits, size, save_config, max_samples, min_agreement,
                judging, device)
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

/// The result against the original, on data that calibration did not see.
struct CompressLoss {
  /// Samples, or windows of a text.
  int64_t samples = 0;
  /// These three are for a text. The KL divergence is in nats.
  std::optional<double> kl_mean;
  std::optional<double> perplexity_before;
  std::optional<double> perplexity_after;
  std::vector<OutputAccuracy> outputs;
  /// Set if a task is recognised.
  std::optional<TaskComparison> task;

  RUSSET_FIELDS(samples, kl_mean, perplexity_before, perplexity_after, outputs, task)
};

struct LayerLoss {
  std::string function;
  std::string name;
  std::string change;
  /// In decibels: a low estimate for its output, from the damped Hessian.
  double snr = 0;

  RUSSET_FIELDS(function, name, change, snr)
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
  /// Over all weights, those left in float too, with their tables and scales.
  double bits_per_weight = 0;
  /// The samples, or windows of a text, that it calibrated on.
  int64_t samples = 0;
  /// Set if there was data enough to hold some out.
  std::optional<CompressLoss> loss;
  /// A few, the worst first.
  std::vector<LayerLoss> worst_layers;
  /// A sentence for each form of weight in the result that is known to leave the Neural Engine.
  std::vector<std::string> warnings;
  /// The configuration file that a budget wrote.
  std::string config;
  /// These three are as in QuantizeReport.
  Verdict verdict = Verdict::unmeasured;
  std::string conclusion;
  std::vector<std::string> cautions;
  /// Why nothing was written, if `min_agreement` was missed. The report is then of the last try.
  std::string missed;

  RUSSET_FIELDS(bytes_before, bytes_after, minimum_os_before, minimum_os_after, ops, seconds,
                not_done, bits_per_weight, samples, loss, worst_layers, warnings, config, verdict,
                conclusion, cautions, missed)
};

/// Writes a compressed copy of `model` to `output`, which appears whole or not at all. That is an
/// .mlpackage or, for a language model's folder, a folder with the files that go with the model.
CompressReport compress(const std::string& model, const std::string& output,
                        const CompressOptions& options);

/// The same, but weights are fitted to each layer's output on the samples, which may be null. Those
/// that it uses are held in memory.
CompressReport compress(const std::string& model, SampleSource* samples, const std::string& output,
                        const CompressOptions& options);

/// The same, for a language model and a text.
CompressReport compress_text(const std::string& model, const Text& text, const std::string& output,
                             const CompressOptions& options);

/// What `russet compress --json` prints.
std::string to_json(const CompressReport& report);

}  // namespace russet
