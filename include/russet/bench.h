#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "russet/fields.h"
#include "russet/model.h"
#include "russet/progress.h"
#include "russet/samples.h"

namespace russet {

struct BenchOptions {
  ModelOptions model;
  /// How many runs to time. 0 takes as many as fill about two seconds.
  int runs = 0;
  /// Also times each op, in as many runs again.
  bool profile = false;
  ProgressCallback progress;
  /// A run of a language model is a prompt of so many tokens, and then so many new ones. 0 is 256
  /// and 64, or what the context has room for.
  int prompt_tokens = 0;
  int new_tokens = 0;

  RUSSET_FIELDS(model, runs, profile, progress, prompt_tokens, new_tokens)
};

/// The mean cost of an op in one run. An op that was fused into another is counted in that one.
struct OpTime {
  std::string name;
  /// The op's type; "(layout)" for rearranging what it reads, "(copy)" for inputs and outputs;
  /// "(to device)" and "(to host)" for a crossing, which has the name of the op beside it.
  std::string type;
  double seconds = 0;
  /// A multiply-add counts as two. 0 for ops that mostly move memory.
  int64_t flops = 0;
  bool on_gpu = false;
};

/// The medians of a language model's runs.
struct TokenRates {
  int64_t prompt_tokens = 0;
  int64_t new_tokens = 0;
  double prompt_tokens_per_second = 0;
  double decode_tokens_per_second = 0;
};

struct BenchReport {
  double load_seconds = 0;
  /// The first run also plans the model and packs its weights.
  double first_run_seconds = 0;
  int64_t runs = 0;
  /// Percentiles of the time of the runs after that.
  double min_seconds = 0;
  double p50_seconds = 0;
  double p90_seconds = 0;
  double p99_seconds = 0;
  /// The most that the whole process has had resident, mapped weights included.
  int64_t peak_memory_bytes = 0;
  /// Slowest first.
  std::vector<OpTime> ops;
  /// Set for a language model. The percentiles and the ops are then those of one new token, and the
  /// first run is the first prompt.
  std::optional<TokenRates> tokens;
};

/// Times a model on the first of `samples` or, if that is null, on made-up inputs in their default
/// shapes. Without samples, a language model is timed as it generates: always if it has several
/// parts or a count of tokens is given, and else if it has states and no function is chosen.
BenchReport bench(const std::string& model, SampleSource* samples = nullptr,
                  const BenchOptions& options = {});

/// As `russet bench --json` prints it.
std::string to_json(const BenchReport& report);

}  // namespace russet
