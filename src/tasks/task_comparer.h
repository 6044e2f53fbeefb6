#pragma once

#include <memory>
#include <optional>

#include "analysis/accuracy.h"
#include "analysis/verdict.h"
#include "tasks/agreement.h"

namespace russet::tasks {

/// Compares two models in the terms of the task that the first one's first outputs show.
class TaskComparer {
 public:
  /// The models must outlive it. `function` is empty for the default one.
  TaskComparer(const ir::Model& a, const ir::Model& b, const std::string& function,
               TaskOptions options);

  void add(const Sample& sample, const analysis::OutputsByFunction& of_a,
           const analysis::OutputsByFunction& of_b);

  /// Null if no task is recognised.
  const Meaning* meaning() const { return meaning_ ? &*meaning_ : nullptr; }
  std::optional<TaskComparison> result(bool with_pictures) const;

 private:
  /// Samples of one kind.
  struct Tally {
    int64_t count = 0;
    std::string first;
  };
  struct Bad {
    Agreement::Harm harm;
    Sample sample;
    Prediction a;
    Prediction b;
  };

  void start(const Sample& sample, const Features& of_a, const Features& of_b);
  void renumber(Prediction& b) const;
  void note(const std::string& what, const Sample& sample);

  const ir::Model& a_;
  const ir::Model& b_;
  const Interface& interface_;
  TaskOptions options_;
  bool is_started_ = false;
  std::optional<Meaning> meaning_;
  /// For each of B's classes, the one that has its name. Empty if they are numbered alike.
  std::vector<int32_t> numbers_;
  /// A's, and then those that only B has.
  Classes classes_;
  std::unique_ptr<Agreement> agreement_;

  int64_t judged_ = 0;
  std::map<std::string, Tally> notes_;
  /// The reference's first numbers, until some differ from them.
  std::optional<std::vector<double>> only_values_;
  bool varies_ = false;
  /// The worst first.
  std::vector<Bad> worst_;
};

/// How close a model is to the one that gave some references.
struct Closeness {
  std::vector<OutputAccuracy> outputs;
  std::optional<TaskComparison> task;
};

/// The model that gave the references, and how to read its outputs.
struct Original {
  const ir::Model& model;
  const TaskOptions& options;
};

Closeness measure_closeness(const Original& original, const ir::Model& model,
                            const runtime::SessionOptions& session,
                            std::span<const analysis::Reference> references,
                            const ProgressCallback& progress);

/// Throws unless it is unset, or from 0 to 1.
void check_min_agreement(std::optional<double> least);
[[noreturn]] void refuse_gate_without_task();
/// The agreement to hold against a gate. Throws if there is no task or no evidence.
double agreement_for_gate(const std::optional<TaskComparison>& task);

/// By the task, and by the SNR too where that means something.
analysis::Judgement judge(std::span<const OutputAccuracy> outputs,
                          const std::optional<TaskComparison>& task);

/// Below this agreement a model is broken, whatever its SNR.
inline constexpr double kBrokenAgreement = 0.5;

}  // namespace russet::tasks
