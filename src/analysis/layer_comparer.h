#pragma once

#include <memory>
#include <vector>

#include "analysis/sample_runner.h"
#include "russet/compare.h"

namespace russet::analysis {

/// Compares the layers of functions that others run; layers.h says what a layer is. It holds the
/// layers' values for one sample.
class LayerPairs {
 public:
  enum class Detail {
    /// Only LayerComparison::alone, which is what ranks ops. B is never run as a whole.
    alone,
    all,
  };
  /// Runs one side on a sample.
  using Run = FunctionRef<void(runtime::Observer&)>;

  LayerPairs(const runtime::SessionOptions& options, Detail detail);
  ~LayerPairs();

  /// Pairs the functions of two models, which must outlive this, unchanged. `label` starts the
  /// LayerComparison::function of their layers.
  void add_models(const ir::Model& a, const ir::Model& b, const std::string& label = {});
  bool has_layers() const;

  /// For the sessions of each side.
  runtime::Watch watch_a() const;
  runtime::Watch watch_b() const;
  void add_sample(Run run_a, Run run_b);

  std::vector<LayerComparison> layers() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Compares two models layer by layer, a sample at a time. States are carried as SampleRunner
/// carries them.
class LayerComparer {
 public:
  using Detail = LayerPairs::Detail;

  /// Both models must outlive the comparer, unchanged.
  LayerComparer(const ir::Model& a, const ir::Model& b, const runtime::SessionOptions& options,
                Detail detail = Detail::all);

  /// `callback` is told of `progress` between ops, so that it can cancel.
  void add(const Sample& sample, const ProgressCallback& callback = {},
           const Progress& progress = {});

  std::vector<LayerComparison> layers() const { return pairs_.layers(); }

 private:
  LayerPairs pairs_;
  SampleRunner runner_a_;
  SampleRunner runner_b_;
};

}  // namespace russet::analysis
