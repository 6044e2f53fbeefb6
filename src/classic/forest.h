#pragma once

#include <vector>

#include "classic/job.h"

namespace russet::classic {

/// A tree ensemble, laid out so that several rows go down a tree at once, with no branch. Every
/// test becomes "is this integer above that one?", on integers that are ordered as the doubles are.
class Forest {
 public:
  /// `ensemble` must outlive it.
  explicit Forest(const ir::TreeEnsemble& ensemble);

  Batch run(const Job& job) const;

 private:
  struct Node {
    int64_t bound;
    /// Where its slot starts among the keys of a block of rows.
    uint32_t keys;
    /// The next node, or the one before it if the key is above the bound. A leaf leads to itself.
    uint32_t next;
  };
  /// A feature, with the key that stands for a missing value: the lowest or the highest.
  struct Slot {
    int64_t feature;
    int64_t if_missing;
  };
  struct Tree {
    uint32_t root = 0;
    int depth = 0;
    /// The one dimension to which its leaves add, or -1.
    int64_t dimension = -1;
  };
  class Builder;

  template <int kLanes>
  void descend(const Tree& tree, const int64_t* keys, double* sums) const;
  void sum_block(const Matrix& x, int64_t first, int64_t rows, int64_t* keys, double* sums) const;

  const ir::TreeEnsemble& ensemble_;
  std::vector<Node> nodes_;
  /// By node: the leaf in `ensemble_`, and the sum of its terms.
  std::vector<uint32_t> leaves_;
  std::vector<double> values_;
  std::vector<Slot> slots_;
  std::vector<Tree> trees_;
  int64_t width_ = 0;
};

}  // namespace russet::classic
