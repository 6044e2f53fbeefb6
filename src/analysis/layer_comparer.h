#pragma once

#include <memory>
#include <vector>

#include "ir/model.h"
#include "runtime/session_options.h"
#include "russet/compare.h"

namespace russet::analysis {

/// Compares two models layer by layer, a sample at a time; layers.h says what a layer is. States
/// are carried as SampleRunner carries them. It holds the layers' values for one sample.
class LayerComparer {
 public:
  enum class Detail {
    /// Only LayerComparison::alone, which is what ranks ops. B is never run as a whole.
    alone,
    all,
  };

  /// Both models must outlive the comparer, unchanged.
  LayerComparer(const ir::Model& a, const ir::Model& b, const runtime::SessionOptions& options,
                Detail detail = Detail::all);
  ~LayerComparer();

  /// `callback` is told of `progress` between ops, so that it can cancel.
  void add(const Sample& sample, const ProgressCallback& callback = {},
           const Progress& progress = {});

  std::vector<LayerComparison> layers() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace russet::analysis
