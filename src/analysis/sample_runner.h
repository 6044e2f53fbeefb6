#pragma once

#include <map>
#include <string>

#include "runtime/session.h"
#include "russet/samples.h"

namespace russet::analysis {

/// The outputs of each function that ran, by Interface::function.
using OutputsByFunction = std::map<std::string, Features>;

/// Runs samples through a model in turn, carrying its state from each to the next. Unless the
/// options name a function, a sample goes through every function that it fits.
class SampleRunner {
 public:
  /// `model` must outlive the runner, unchanged.
  SampleRunner(const ir::Model& model, runtime::SessionOptions options, runtime::Watch watch = {});

  /// Errors name the sample. `callback` is told of `progress` between ops, so that it can cancel.
  OutputsByFunction run(const Sample& sample, runtime::Observer* observer,
                        const ProgressCallback& callback, const Progress& progress);

  /// Whether the model is made of trees, linear models and feature stages alone.
  bool gains_from_batches() const;
  /// For such a model, the outputs that run() would give for each sample, and its errors.
  std::vector<Features> run_batch(std::span<const Sample> samples, const ProgressCallback& callback,
                                  const Progress& progress);

  /// Whether run_apart() may take this sample: a run has made the one session that it needs, and
  /// nothing passes from one sample to the next, be it a state or a random op's seed.
  bool can_run_apart(const Sample& sample) const;
  /// Several threads may call this at once.
  void run_apart(const Sample& sample, runtime::Observer& observer,
                 const ProgressCallback& between_ops) const;

 private:
  const runtime::Session& session_of(const Interface& interface);

  const ir::Model& model_;
  runtime::SessionOptions options_;
  runtime::Watch watch_;
  bool has_random_ops_ = false;
  /// By function, each made when it is first needed.
  std::map<std::string, runtime::Session> sessions_;
  /// Functions share a state of one name, as those that fill a cache and decode from it do.
  runtime::States::Tensors states_;
  /// The latest outputs that go back in, by the name of their input.
  Features carried_;
};

}  // namespace russet::analysis
