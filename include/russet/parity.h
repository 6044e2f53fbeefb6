#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "russet/fields.h"
#include "russet/progress.h"
#include "russet/samples.h"

// Checking Russet against Core ML. A folder is recorded anywhere, its script is run on a Mac, and
// the folder is then replayed anywhere.

namespace russet {

struct RecordOptions {
  /// The function of a multifunction model; empty for the default one.
  std::string function;
  int max_samples = 16;
  /// Replaces an earlier recording.
  bool force = false;
  ProgressCallback progress;

  RUSSET_FIELDS(function, max_samples, force, progress)
};

/// Writes a folder with the model, the first samples, a script, and a tiny model for each point
/// that Apple's documents leave open. Returns the number of samples.
int64_t record_parity(const std::string& model, SampleSource& samples, const std::string& output,
                      const RecordOptions& options = {});

struct ReplayOptions {
  /// In decibels: for every output, pooled and in the median sample.
  double min_snr = 30;
  /// 0 uses every core that the process may.
  int threads = 0;
  ProgressCallback progress;
  /// As in ModelOptions.
  std::string device = "cpu";

  RUSSET_FIELDS(min_snr, threads, progress, device)
};

/// One model on one compute unit.
struct ParityResult {
  /// "model" for the user's, or the name of a probe.
  std::string name;
  /// What a probe asks.
  std::string question;
  std::string unit;
  bool agrees = false;
  /// Of the worst output. Not set if there is an error.
  std::string output;
  std::optional<double> snr;
  std::optional<double> median_snr;
  std::optional<double> worst_snr;
  /// Why the two could not be compared.
  std::string error;

  RUSSET_FIELDS(name, question, unit, agrees, output, snr, median_snr, worst_snr, error)
};

struct ParityReport {
  /// Whether the user's model agrees on every compute unit. Probes do not count.
  bool passed = false;
  /// The system and the runtime that the script ran on.
  std::string machine;
  std::vector<ParityResult> results;

  RUSSET_FIELDS(passed, machine, results)
};

/// Throws if the folder's script has not been run to its end.
ParityReport replay_parity(const std::string& folder, const ReplayOptions& options = {});

std::string to_json(const ParityReport& report);

}  // namespace russet
