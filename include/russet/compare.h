#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "russet/fields.h"
#include "russet/model.h"
#include "russet/progress.h"
#include "russet/samples.h"
#include "russet/task.h"
#include "russet/text.h"

// Throughout, model A is the reference and model B is the one on trial.

namespace russet {

struct CompareOptions {
  /// For both models.
  ModelOptions model;
  /// The SNR, in decibels, that every numeric output must reach for the report to pass.
  std::optional<double> min_snr;
  /// Whether to compare layers too. Outputs alone take less time and memory.
  bool layers = true;
  /// If not empty, where to write the report as a page. It appears whole or not at all.
  std::string html;
  /// Replaces an existing page.
  bool force = false;
  ProgressCallback progress;
  /// The task's agreement, or on a text the share of top tokens, that the report needs to pass.
  std::optional<double> min_agreement;
  TaskOptions judging;

  RUSSET_FIELDS(model, min_snr, layers, html, force, progress, min_agreement, judging)
};

/// How far B's numbers are from A's, over all samples.
struct Distance {
  /// In decibels. Infinite if the two are equal, and minus infinity if only one is not finite.
  double snr = 0;
  double cosine = 0;
  double max_error = 0;
  /// `snr` pools the samples. These are of the median one and of the worst.
  double median_snr = 0;
  double worst_snr = 0;
};

/// A sample to which the models give different labels, or different indices.
struct Disagreement {
  std::string sample;
  std::string a;
  std::string b;
};

struct OutputComparison {
  /// Empty unless the models are multifunction models.
  std::string function;
  std::string name;
  /// Not set for a label, or if the shapes differ.
  std::optional<Distance> distance;
  bool shapes_differ = false;
  /// For labels, scores and logits: the share of choices on which the two agree.
  std::optional<double> top1_agreement;
  /// The first few, for an output that makes one choice a sample.
  std::vector<Disagreement> disagreements;
  /// "empty", "constant" or "not finite", if all of A's numbers are that, and so prove nothing.
  std::string no_evidence;
};

struct Interval {
  double low = 0;
  double high = 0;
};

/// The finite values that a tensor took, given A's inputs.
struct Distribution {
  std::string tensor;
  /// What B's `quantize` op can represent of it, if there is one.
  std::optional<Interval> range;
  /// Bins of equal width cover `span`, which holds zero, `range` and all the values.
  Interval span;
  /// They leave out zeros, and are interpolated from finer bins.
  std::vector<double> counts;
  int64_t zeros = 0;
};

struct LayerError {
  Distance distance;
  /// The share of the elements that the layer quantizes which lie outside its range. Not set if it
  /// quantizes none.
  std::optional<double> clipped;
};

struct LayerComparison {
  /// The function or the pipeline stage that holds the layer; empty if the model has only one.
  std::string function;
  /// The value that both models compute, as A calls it.
  std::string name;
  /// The name and the type of the op that makes it in A.
  std::string op;
  std::string type;
  /// As B runs, with the errors of all the layers before. Not set if the shapes differ.
  std::optional<LayerError> accumulated;
  /// Of B's layer on A's inputs. Not set for a layer that cannot run by itself.
  std::optional<LayerError> alone;
  /// Of each tensor that the layer quantizes, or else of its result.
  std::vector<Distribution> distributions;
  /// Its PyTorch module, with underscores for dots, if the converter named its weight after that.
  std::string module;
};

/// A token of a text. Without a tokenizer, `text` is the id in digits.
struct SpelledToken {
  int32_t id = 0;
  std::string text;
};

/// A place in a text where the models' predictions differ.
struct TokenDifference {
  /// Of the token that is predicted, from the text's start.
  int64_t position = 0;
  double kl = 0;
  /// The last few tokens before it.
  std::vector<int32_t> context_ids;
  std::string context;
  /// The token that the text has, and those that A and B find likeliest. B's id is -1 if its
  /// logits are NaN or infinite.
  SpelledToken actual;
  SpelledToken a;
  SpelledToken b;
};

/// Over every token but each window's first. Where B's logits are NaN or infinite, so are its
/// figures.
struct TextComparison {
  int64_t tokens = 0;
  int64_t window = 0;
  /// As in EvaluateReport.
  double perplexity_a = 0;
  double perplexity_b = 0;
  double standard_error_a = 0;
  double standard_error_b = 0;
  /// The KL divergence of B from A, in nats.
  double kl_mean = 0;
  double kl_p99 = 0;
  /// The share of positions at which the likeliest tokens are the same.
  double agreement = 0;
  std::optional<double> min_agreement;
  /// The largest divergence first.
  std::vector<TokenDifference> worst;
  /// Among the report's layers, the first whose accumulated SNR is below 20 dB.
  std::optional<size_t> first_wrong_layer;
};

struct CompareReport {
  /// The models' file names, or their paths if those are the same.
  std::string a;
  std::string b;
  int64_t bytes_a = 0;
  int64_t bytes_b = 0;
  int64_t samples = 0;
  std::optional<double> min_snr;
  /// False if a gate is missed, or has no evidence. `min_snr` also fails on a task's agreement
  /// below one half.
  bool passed = true;
  std::vector<OutputComparison> outputs;
  /// In A's order. Those that B lacks, or that no sample reached, are left out.
  std::vector<LayerComparison> layers;
  /// Set by compare_text().
  std::optional<TextComparison> text;
  /// Set by compare(), if it recognises a task.
  std::optional<TaskComparison> task;
  std::optional<double> min_agreement;
};

/// Runs two models with the same inputs and outputs on each sample. `samples` is read once.
CompareReport compare(const std::string& a, const std::string& b, SampleSource& samples,
                      const CompareOptions& options = {});

/// Runs two language models with one vocabulary, in any layouts, on a text. The report's samples
/// are windows. Layers are compared if the layouts are alike, on the last 64 tokens before the
/// largest divergence.
CompareReport compare_text(const std::string& a, const std::string& b, const Text& text,
                           const CompareOptions& options = {});

/// The result in one sentence. Names stand in it as the model has them.
std::string verdict(const CompareReport& report);
/// What `russet compare --json` prints.
std::string to_json(const CompareReport& report);
/// A page that needs no other file and no script.
std::string to_html(const CompareReport& report);

}  // namespace russet
