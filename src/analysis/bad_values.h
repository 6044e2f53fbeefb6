#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/sample_runner.h"
#include "ir/use_def.h"
#include "russet/error.h"

namespace russet::analysis {

/// A number, and the first sample that gave it.
struct Sighting {
  double value = 0;
  std::string sample;
};

/// An op that went wrong although all before it was sound.
struct Fault {
  enum class Kind { infinity, nan, wrapped, index };
  Kind kind;
  /// The element of the op's inputs that was farthest from zero, or that wrapped.
  Sighting input;
  /// For an index, what the run failed with.
  std::string message;
};

/// What the samples showed of one value.
struct ValueHistory {
  /// Of the finite elements and zero.
  Sighting lowest;
  Sighting highest;
  /// The first of the op that makes the value.
  std::optional<Fault> fault;

  const Sighting& peak() const { return -lowest.value > highest.value ? lowest : highest; }
};

/// For each value, whether it is an fp16 softmax's input or an attention mask, or is carried into
/// one. There minus infinity means "masked", and does no harm by itself.
std::vector<bool> feeds_softmax(const ir::Function& function);

/// Finds the ops at which bad values arise. What follows from one is passed over.
class BadValueLog : public runtime::Observer {
 public:
  /// The models must outlive the log, unchanged.
  explicit BadValueLog(std::span<const ir::Model> models);

  /// The Watch of the sessions that it observes.
  static std::vector<ir::ValueId> watch(const ir::Function& function);

  /// Calls `run`, which runs the models on one sample with this observer. A bad index ends it
  /// early, and is recorded. Returns the kind of the first fault.
  std::optional<Fault::Kind> follow(const std::string& sample, FunctionRef<void()> run);
  /// Whether the sample that is being followed has shown a fault.
  bool has_fault() const { return first_fault_.has_value(); }

  void observe(const ir::Function& function, ir::ValueId value, const TensorView& tensor) override;

  /// By value, for a function of the models.
  const std::vector<ValueHistory>& history(const ir::Function& function) const {
    return functions_.at(&function).history;
  }

 private:
  /// A value as it was last seen.
  struct Latest {
    double low = 0;
    double high = 0;
    bool has_infinity = false;
    /// It was computed from a bad value.
    bool spoiled = false;

    double peak() const { return -low > high ? low : high; }
  };
  struct Watched {
    ir::UseDef uses;
    std::vector<bool> feeds_softmax;
    std::vector<Latest> latest;
    std::vector<ValueHistory> history;
  };

  Latest inputs_of(const ir::Function& function, const ir::Operation& op,
                   bool with_constants) const;
  void record(ValueHistory& history, Fault::Kind kind, double input, std::string message = {});
  bool record_bad_index(const Error& error);

  std::span<const ir::Model> models_;
  std::map<const ir::Function*, Watched> functions_;
  std::string sample_;
  std::optional<Fault::Kind> first_fault_;
};

/// Runs samples through one model, into its log.
class BadValueSearch : public BadValueLog {
 public:
  struct Outcome {
    /// Empty if a bad index stopped the run.
    OutputsByFunction outputs;
    std::optional<Fault::Kind> first_fault;
  };

  /// `model` must outlive the search, unchanged.
  BadValueSearch(const ir::Model& model, const runtime::SessionOptions& options);

  Outcome run(const Sample& sample, const ProgressCallback& callback, const Progress& progress);

 private:
  SampleRunner runner_;
};

}  // namespace russet::analysis
