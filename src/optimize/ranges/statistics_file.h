#pragma once

#include <compare>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>

#include "analysis/calibration.h"
#include "base/digest.h"

namespace russet::optimize {

/// Statistics apart from their model, as a file holds them.
struct SavedStatistics {
  struct Key {
    /// The label of ir::for_each_function().
    std::string function;
    std::string name;
    /// Tells apart values of one name, in different blocks.
    int64_t occurrence = 0;

    auto operator<=>(const Key&) const = default;
  };

  /// Of the model's ops and constants, but not of its metadata or the layout of its files.
  Digest model{};
  int64_t samples = 0;
  /// Every value that was watched, even if no sample reached it.
  std::map<Key, analysis::TensorStatistics> tensors;
};

SavedStatistics detach(analysis::Calibration calibration, const ir::Model& model,
                       const runtime::Watch& watch);

/// Throws unless `saved` is of this model and has all that `wanted` asks for, but for the values
/// that `optional` gives.
analysis::Statistics attach(
    SavedStatistics saved, const ir::Model& model, const analysis::CalibrationOptions& wanted,
    const std::function<std::set<ir::ValueId>(const ir::Function&)>& optional = {});

std::string encode_statistics(const SavedStatistics& saved);

/// Reads the files in turn and merges them. Throws if one is damaged, or differs from the first in
/// its model or in what it watched.
SavedStatistics read_statistics(std::span<const std::string> paths);

}  // namespace russet::optimize
