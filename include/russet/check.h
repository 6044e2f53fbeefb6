#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "russet/fields.h"
#include "russet/progress.h"
#include "russet/samples.h"
#include "russet/text.h"

// Finding and repairing what would fail on a device. The rules come from Apple's source and from
// public reports, so that none matches does not mean that a model will load.

namespace russet {

/// What would happen on a device.
enum class Severity { will_not_load, wrong_numbers, leaves_neural_engine };

/// How sure a rule is.
enum class Confidence { low, medium, high };
constexpr std::string_view spellings(Confidence /*any*/) { return "low|medium|high"; }

/// How much a finding matters.
enum class Level {
  note,     ///< It costs only speed, or the rule is unsure.
  warning,  ///< It may well fail or give wrong numbers.
  error,    ///< It will not load, by a sure rule, or a sample gave wrong numbers.
};
constexpr std::string_view spellings(Level /*any*/) { return "note|warning|error"; }

/// "will not load", "high", "error"
std::string_view to_string(Severity severity);
std::string_view to_string(Confidence confidence);
std::string_view to_string(Level level);

struct Finding {
  /// The rule's id, which no release changes.
  std::string rule;
  Level level = Level::note;
  Severity severity = Severity::will_not_load;
  Confidence confidence = Confidence::low;
  /// The function or the pipeline stage; empty if the model has only one.
  std::string function;
  /// The op's type and the name of its output. Empty if the finding is about no one op.
  std::string op_type;
  std::string op;
  /// The name that the converter recorded for the op, if that is another.
  std::string source;
  std::string cause;
  std::string remedy;
  /// The sample that showed it, and the value of which `cause` speaks.
  std::string sample;
  std::optional<double> value;
};

struct CheckOptions {
  /// The oldest system that must load the model, such as "iOS17"; empty for the newest.
  std::string target;
  /// The ids of rules to leave out.
  std::vector<std::string> silence;
  /// The lowest level that fails the check; with none it always passes.
  std::optional<Level> fail_on = Level::error;
  /// 0 uses every core that the process may.
  int threads = 0;
  /// The function that samples run through; empty for all that they fit. Every one is checked.
  std::string function;
  ProgressCallback progress;
  /// As in ModelOptions.
  std::string device = "cpu";

  RUSSET_FIELDS(target, silence, fail_on, threads, function, progress, device)
};

/// The ops that one of the Neural Engine's published limits sends to another compute unit.
struct Fallback {
  std::string limit;
  Confidence confidence = Confidence::low;
  std::string cause;
  /// Where the limit is published.
  std::string source;
  std::vector<std::string> ops;
};

/// An estimate for one function. Core ML may move other ops too, so it promises no speed.
struct Placement {
  /// The function or the pipeline stage; empty if the model has only one.
  std::string function;
  /// Those that depend on an input, outside branches and loops.
  int64_t ops = 0;
  /// How often an op that falls back and one that does not follow each other.
  int64_t crossings = 0;
  std::vector<Fallback> fallbacks;
};

enum class CheckResult { passed, failed, not_checked };
/// "passed", "failed" or "could not be checked"
std::string_view to_string(CheckResult result);

struct CheckReport {
  /// Whether `result` is CheckResult::passed, or `fail_on` is not set.
  bool passed = true;
  int64_t samples = 0;
  /// By falling level, then in the order in which the ops run.
  std::vector<Finding> findings;
  CheckResult result = CheckResult::passed;
  /// A sentence for each part of the model that Russet does not understand.
  std::vector<std::string> not_checked;
  /// For each function of an ML Program.
  std::vector<Placement> placement;
};

/// `samples` may be null. If not, they are read once, and run at Precision::strict.
CheckReport check(const std::string& model, SampleSource* samples = nullptr,
                  const CheckOptions& options = {});

/// Follows a text through a language model at Precision::strict, up to the first op that goes
/// wrong. The report's samples are windows.
CheckReport check_text(const std::string& model, const Text& text,
                       const CheckOptions& options = {});

struct FixOptions {
  CheckOptions check;
  /// Findings that are less sure than this are left as they are.
  Confidence min_confidence = Confidence::medium;
  /// Replaces an existing output.
  bool force = false;

  RUSSET_FIELDS(check, min_confidence, force)
};

struct Repair {
  Finding finding;
  /// What was done about it, or why nothing was.
  std::string outcome;
};

struct FixReport {
  /// Whether the result passes check() with the same options.
  bool passed = true;
  std::vector<Repair> changed;
  std::vector<Repair> remaining;
  /// On how many samples, given or made up, the result was found to agree with the original.
  int64_t samples_compared = 0;
  /// Set if the model was changed and could be compared on none.
  std::string not_compared_because;
  /// As in CheckReport.
  std::vector<std::string> not_checked;
  /// A sentence for each thing that changed as a NeuralNetwork became an ML Program.
  std::vector<std::string> upgrade_notes;
};

/// Writes a repaired copy of `model` to `output`, an .mlpackage that appears whole or not at all.
/// Throws, and writes nothing, if the result differs where the original was sound. `samples` may be
/// null; if not, they are read once and kept in memory.
FixReport fix(const std::string& model, SampleSource* samples, const std::string& output,
              const FixOptions& options = {});

std::string to_json(const CheckReport& report);
std::string to_json(const FixReport& report);

}  // namespace russet
