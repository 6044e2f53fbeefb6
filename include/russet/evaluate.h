#pragma once

#include <cstdint>
#include <string>

#include "russet/fields.h"
#include "russet/model.h"
#include "russet/progress.h"
#include "russet/text.h"

namespace russet {

struct EvaluateOptions {
  ModelOptions model;
  ProgressCallback progress;

  RUSSET_FIELDS(model, progress)
};

struct EvaluateReport {
  /// e to the mean negative log-likelihood of every token but each window's first.
  double perplexity = 0;
  /// The perplexity times the standard error of that mean, as if the tokens were independent.
  double standard_error = 0;
  /// How many were scored.
  int64_t tokens = 0;
  int64_t windows = 0;
  /// The tokens in a full window.
  int64_t window = 0;
  /// The perplexity of a model that knows nothing.
  int64_t vocabulary = 0;
  double seconds = 0;

  RUSSET_FIELDS(perplexity, standard_error, tokens, windows, window, vocabulary, seconds)
};

/// Measures how well a language model predicts a text. generate.h says what `model` may be.
EvaluateReport evaluate(const std::string& model, const Text& text,
                        const EvaluateOptions& options = {});

/// What `russet evaluate --json` prints.
std::string to_json(const EvaluateReport& report);

}  // namespace russet
