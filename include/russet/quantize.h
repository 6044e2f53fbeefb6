#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "russet/dtype.h"
#include "russet/fields.h"
#include "russet/progress.h"
#include "russet/samples.h"
#include "russet/task.h"
#include "russet/verdict.h"

namespace russet {

enum class WeightFormat { none, int8, int4 };
constexpr std::string_view spellings(WeightFormat /*any*/) { return "none|int8|int4"; }
enum class ActivationFormat { none, int8 };
constexpr std::string_view spellings(ActivationFormat /*any*/) { return "none|int8"; }

/// How an activation's range is chosen from the samples.
enum class RangeMethod {
  automatic,   ///< Whichever Russet has found best. It may change from release to release.
  minmax,      ///< From the least to the greatest finite value.
  percentile,  ///< Without the rarest values at each end.
  mse,         ///< With the least squared error.
  entropy,     ///< With the least Kullback-Leibler divergence from the original histogram.
};
constexpr std::string_view spellings(RangeMethod /*any*/) {
  return "auto|minmax|percentile|mse|entropy";
}

/// How a range is laid over the integers.
enum class QuantizeMode {
  automatic,  ///< Symmetric, but affine for activations where that pays or a method is named.
  symmetric,  ///< Zero lies in the middle: `linear_symmetric` in coremltools.
  affine,     ///< The range, widened to hold zero, takes every code: `linear` in coremltools.
};
constexpr std::string_view spellings(QuantizeMode /*any*/) { return "auto|symmetric|affine"; }

/// Which elements of a weight share a scale.
enum class Granularity {
  automatic,  ///< Blocks with 4 bits or a block size, and otherwise channels.
  tensor,
  channel,  ///< Those of one output channel.
  block,    ///< Those of one output channel and some neighbouring input channels.
};
constexpr std::string_view spellings(Granularity /*any*/) { return "auto|tensor|channel|block"; }

/// How 4-bit weights are rounded.
enum class WeightRounding {
  automatic,  ///< GPTQ if there are samples.
  nearest,
  gptq,  ///< So that the errors cancel on the inputs that the samples lead to.
};
constexpr std::string_view spellings(WeightRounding /*any*/) { return "auto|nearest|gptq"; }

/// How an op's weights, or its activations, are quantized.
struct QuantizeSettings {
  /// Leaves them in float.
  bool skip = false;
  QuantizeMode mode = QuantizeMode::automatic;
  /// DType::int8 or DType::uint8; for weights also DType::int4 or DType::uint4.
  DType dtype = DType::int8;

  // For weights alone.
  Granularity granularity = Granularity::automatic;
  /// The input channels of a block; 0 for 32.
  int block_size = 0;
  /// A weight with no more elements stays as it is, unless its op's input is quantized.
  int64_t weight_threshold = 2048;

  RUSSET_FIELDS(skip, mode, dtype, granularity, block_size, weight_threshold)
};

/// An op takes the settings under its name, else those under its type, else `all`.
template <typename Settings>
struct ByOp {
  Settings all;
  std::map<std::string, Settings, std::less<>> by_type;
  std::map<std::string, Settings, std::less<>> by_name;

  RUSSET_FIELDS(all, by_type, by_name)
};
using SettingsByOp = ByOp<QuantizeSettings>;

struct QuantizeOptions {
  WeightFormat weights = WeightFormat::int8;
  ActivationFormat activations = ActivationFormat::int8;
  RangeMethod method = RangeMethod::automatic;
  /// For RangeMethod::percentile: the percentage of values that lies within each end.
  double percentile = 99.999;
  /// Cross-layer equalization, SmoothQuant and bias correction. Unless they are set, the automatic
  /// method uses them, the first two only for 8-bit weights, and the other methods do not.
  std::optional<bool> equalize;
  std::optional<bool> smooth;
  std::optional<bool> correct_bias;
  /// Quantizes the inputs of `matmul` and `conv_transpose` too, which coremltools does not.
  bool all_products = false;
  /// Files from calibrate(), which take the samples' place in calibration.
  std::vector<std::string> stats;
  /// Targets, to meet which a few ops may be left in float: the SNR of every output, in decibels,
  /// and a score of the caller's own, which may fall by `max_drop` from the original's.
  std::optional<double> min_snr;
  std::function<double(const std::string& package)> metric;
  double max_drop = 0;
  SettingsByOp weight_settings;
  SettingsByOp activation_settings;
  /// Like int4 in `weights`, these two override `weight_settings.all` if they are set.
  Granularity granularity = Granularity::automatic;
  int block_size = 0;
  WeightRounding rounding = WeightRounding::automatic;
  /// A YAML file whose settings, by op type and op name, override those above.
  std::string config;
  /// 0 uses every core that the process may.
  int threads = 0;
  /// The function of a multifunction model to calibrate; empty for all that the samples fit.
  std::string function;
  /// Replaces an existing output.
  bool force = false;
  /// Runs the result on some of the samples before it is published, and gives a verdict.
  bool check = true;
  ProgressCallback progress;
  /// Another target: the agreement with the original, as compare() measures it for the task.
  std::optional<double> min_agreement;
  TaskOptions judging;
  /// Makes the arrays of floats that go in and come out int8, which needs iOS26. The metadata gives
  /// each one's "russet.scale.NAME" and "russet.zero_point.NAME".
  bool int8_io = false;
  /// As in ModelOptions.
  std::string device = "cpu";

  RUSSET_FIELDS(weights, activations, method, percentile, equalize, smooth, correct_bias,
                all_products, stats, min_snr, metric, max_drop, weight_settings,
                activation_settings, granularity, block_size, rounding, config, threads, function,
                force, check, progress, min_agreement, judging, int8_io, device)
};

/// What became of an op that has weights or activations which could be quantized.
struct OpOutcome {
  /// The function or the pipeline stage that holds the op; empty if the model has only one.
  std::string function;
  std::string name;
  std::string type;
  bool activations_quantized = false;
  bool weights_quantized = false;
  /// Why some of what was asked for was left in float; empty if nothing was.
  std::string skipped_because;
  /// What the weights became, such as "int4 per block of 32, GPTQ".
  std::string weight_format;

  RUSSET_FIELDS(function, name, type, activations_quantized, weights_quantized, skipped_because,
                weight_format)
};

/// How close an output of the quantized model is to the original's, over the samples checked.
struct OutputAccuracy {
  /// Empty unless the model is a multifunction model.
  std::string function;
  std::string name;
  /// In decibels; infinite if the two are equal. Not set for a label, or if the shapes differ.
  std::optional<double> snr;
  /// For a label: the share of samples on which the two agree.
  std::optional<double> agreement;
  /// Set when `snr` is, which pools the samples: those of the median sample and of the worst.
  std::optional<double> median_snr;
  std::optional<double> worst_snr;
  /// The same noise, against how the output differs from sample to sample, if it does.
  std::optional<double> variation_snr;

  RUSSET_FIELDS(function, name, snr, agreement, median_snr, worst_snr, variation_snr)
};

/// What came of the search for a model that meets the targets.
struct TargetOutcome {
  /// If not, nothing was written, and the report is of the last try, which had one op quantized.
  bool met = false;
  std::vector<std::string> ops_in_float;
  /// Of the worst output, on the samples checked.
  std::optional<double> snr;
  std::optional<double> metric_before;
  std::optional<double> metric_after;
  /// The lowest of the outputs' median samples, which must meet the target too.
  std::optional<double> median_snr;

  RUSSET_FIELDS(met, ops_in_float, snr, metric_before, metric_after, median_snr)
};

struct QuantizeReport {
  int64_t bytes_before = 0;
  int64_t bytes_after = 0;
  /// The oldest system that loads the model, such as "iOS17".
  std::string minimum_os_before;
  std::string minimum_os_after;
  int64_t samples = 0;
  std::vector<OpOutcome> ops;
  /// The share of the multiply-adds of convolutions and linear layers in Apple's W8A8 pattern:
  /// input and weight are 8-bit, and the result is quantized or returned. Not set if no such op was
  /// run.
  std::optional<double> int8_share;
  int64_t samples_checked = 0;
  std::vector<OutputAccuracy> outputs;
  /// Set if the options had a target.
  std::optional<TargetOutcome> target;
  double seconds = 0;
  /// A sentence for each thing that was asked for and not done, unless `ops` says so.
  std::vector<std::string> not_done;
  /// Quantized activations with a zero point, and `mul`s that were added to even out channels.
  int64_t zero_points = 0;
  int64_t added_muls = 0;
  /// Like `outputs`, for a trial of the same recipe on samples that it was not calibrated on.
  int64_t samples_held_out = 0;
  std::vector<OutputAccuracy> held_out;
  Verdict verdict = Verdict::unmeasured;
  /// One line with the verdict, its reason and the next thing to try.
  std::string conclusion;
  /// A sentence for each thing to warn of: wild samples, what an upgrade changed, a larger result,
  /// and a verdict worse than good.
  std::vector<std::string> cautions;
  /// On the samples that the verdict is of, if a task is recognised.
  std::optional<TaskComparison> task;

  RUSSET_FIELDS(bytes_before, bytes_after, minimum_os_before, minimum_os_after, samples, ops,
                int8_share, samples_checked, outputs, target, seconds, not_done, zero_points,
                added_muls, samples_held_out, held_out, verdict, conclusion, cautions, task)
};

/// Writes a quantized copy of `model` to `output`, an .mlpackage that appears whole or not at all.
/// `samples` is read once. It may be null if activations are left in float, or there are `stats`.
QuantizeReport quantize(const std::string& model, SampleSource* samples, const std::string& output,
                        const QuantizeOptions& options = {});

/// What `russet quantize --json` prints.
std::string to_json(const QuantizeReport& report);

}  // namespace russet
