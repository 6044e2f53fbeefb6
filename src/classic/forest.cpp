#include "classic/forest.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <set>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace russet::classic {
namespace {

using Test = ir::TreeEnsemble::Test;

/// The rows whose keys stay in the L1 cache while every tree passes.
constexpr int64_t kBlockRows = 64;
/// The rows that go down a tree together, to hide the wait for each load.
constexpr int kRowsAtOnce = 8;
/// Those rows take this many steps between looks at whether all have reached a leaf.
constexpr int kStepsAtOnce = 8;

/// Both zeros give 0, and no number gives the lowest or the highest integer.
int64_t ordered(double number) {
  const auto bits = std::bit_cast<int64_t>(number);
  return bits < 0 ? -(bits & INT64_MAX) : bits;
}

}  // namespace

class Forest::Builder {
 public:
  explicit Builder(Forest& forest) : forest_(forest), source_(forest.ensemble_) {}

  void add_tree(size_t root) {
    Tree tree{.root = reserve(1)};
    std::set<int64_t> dimensions;
    for (open_ = {{root, tree.root, 0}}; !open_.empty(); open_.pop_front()) {
      const Place place = open_.front();
      const ir::TreeEnsemble::Node& node = source_.nodes[place.source];
      tree.depth = std::max(tree.depth, place.depth);
      if (node.test != Test::leaf) {
        add_branch(node, place);
        continue;
      }
      forest_.nodes_[place.at] = jump_to(place.at);
      forest_.leaves_[place.at] = static_cast<uint32_t>(place.source);
      for (size_t i = node.first_term; i < node.end_term; ++i) {
        dimensions.insert(source_.terms[i].dimension);
        forest_.values_[place.at] += source_.terms[i].value;
      }
    }
    if (dimensions.size() == 1) tree.dimension = *dimensions.begin();
    forest_.trees_.push_back(tree);
  }

 private:
  struct Place {
    size_t source;
    uint32_t at;
    int depth;
  };

  static Node jump_to(uint32_t target) { return {INT64_MAX, 0, target}; }

  uint32_t reserve(size_t count) {
    const size_t first = forest_.nodes_.size();
    if (first + count > INT32_MAX) fail(ErrorCode::unsupported, "the trees have too many nodes");
    forest_.nodes_.resize(first + count);
    forest_.leaves_.resize(first + count);
    forest_.values_.resize(first + count);
    return static_cast<uint32_t>(first);
  }

  /// Returns the place for keys up to the bound. That for keys above it is the one before.
  uint32_t split(uint32_t at, int64_t feature, int64_t bound, bool is_missing_above) {
    const auto [slot, is_new] = slots_.try_emplace({feature, is_missing_above}, slots_.size());
    if (is_new) forest_.slots_.push_back({feature, is_missing_above ? INT64_MAX : INT64_MIN});
    if (slots_.size() > INT32_MAX / kBlockRows)
      fail(ErrorCode::unsupported, "the trees test too many features");
    forest_.width_ = std::max(forest_.width_, feature + 1);
    const uint32_t low = reserve(2) + 1;
    forest_.nodes_[at] = {bound, static_cast<uint32_t>(slot->second * kBlockRows), low};
    return low;
  }

  void add_branch(const ir::TreeEnsemble::Node& node, const Place& place) {
    const int64_t key = ordered(node.value);
    const bool is_equality = node.test == Test::equal || node.test == Test::unequal;
    const bool is_reversed =
        node.test == Test::at_least || node.test == Test::above || node.test == Test::unequal;
    // The plain tests are "at most", "below" and "equal". The others are their opposites.
    const size_t if_plain = is_reversed ? node.if_false : node.if_true;
    const size_t otherwise = is_reversed ? node.if_true : node.if_false;
    const bool is_missing_plain = node.is_true_if_missing != is_reversed;
    if (is_equality && !std::isnan(node.value)) {
      const uint32_t at_most = split(place.at, node.feature, key, !is_missing_plain);
      const uint32_t below = split(at_most, node.feature, key - 1, true);
      forest_.nodes_[below] = jump_to(at_most - 1);
      open_.push_back({if_plain, below - 1, place.depth + 2});
      open_.push_back({otherwise, at_most - 1, place.depth + 3});
      return;
    }
    int64_t bound = node.test == Test::below || node.test == Test::at_least ? key - 1 : key;
    // With NaN, only "unequal" is true.
    if (std::isnan(node.value)) bound = is_reversed && !is_equality ? INT64_MAX - 1 : INT64_MIN;
    const uint32_t low = split(place.at, node.feature, bound, !is_missing_plain);
    open_.push_back({if_plain, low, place.depth + 1});
    open_.push_back({otherwise, low - 1, place.depth + 1});
  }

  Forest& forest_;
  const ir::TreeEnsemble& source_;
  std::deque<Place> open_;
  std::map<std::pair<int64_t, bool>, size_t> slots_;
};

Forest::Forest(const ir::TreeEnsemble& ensemble) : ensemble_(ensemble) {
  Builder builder(*this);
  for (const size_t root : ensemble.roots) builder.add_tree(root);
}

template <int kLanes>
void Forest::descend(const Tree& tree, const int64_t* keys, double* sums) const {
  const Node* nodes = nodes_.data();
  size_t at[kLanes];
  std::fill_n(at, kLanes, tree.root);
  for (int left = tree.depth; left > 0; left -= kStepsAtOnce) {
    for (int step = std::min(left, kStepsAtOnce); step > 0; --step) {
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) {
        const Node& node = nodes[at[lane]];
        at[lane] = node.next - (keys[size_t{node.keys} + lane] > node.bound ? 1U : 0U);
      }
    }
    if (left <= kStepsAtOnce) break;
    bool are_leaves = true;
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) are_leaves &= nodes[at[lane]].next == at[lane];
    if (are_leaves) break;
  }
  const size_t dimensions = ensemble_.base.size();
#pragma GCC unroll 8
  for (int lane = 0; lane < kLanes; ++lane) {
    double* row = sums + lane * dimensions;
    if (tree.dimension >= 0) {
      row[tree.dimension] += values_[at[lane]];
      continue;
    }
    const ir::TreeEnsemble::Node& leaf = ensemble_.nodes[leaves_[at[lane]]];
    for (size_t i = leaf.first_term; i < leaf.end_term; ++i) {
      row[ensemble_.terms[i].dimension] += ensemble_.terms[i].value;
    }
  }
}

void Forest::sum_block(const Matrix& x, int64_t first, int64_t rows, int64_t* keys,
                       double* sums) const {
  const int64_t dimensions = std::ssize(ensemble_.base);
  for (int64_t row = 0; row < rows; ++row) {
    const std::span<const double> features = x.row(first + row);
    for (size_t i = 0; i < slots_.size(); ++i) {
      const double value = features[slots_[i].feature];
      keys[i * kBlockRows + row] = std::isnan(value) ? slots_[i].if_missing : ordered(value);
    }
    std::ranges::copy(ensemble_.base, sums + row * dimensions);
  }
  for (const Tree& tree : trees_) {
    int64_t row = 0;
    for (; row + kRowsAtOnce <= rows; row += kRowsAtOnce) {
      descend<kRowsAtOnce>(tree, keys + row, sums + row * dimensions);
    }
    for (; row < rows; ++row) descend<1>(tree, keys + row, sums + row * dimensions);
  }
}

Batch Forest::run(const Job& job) const {
  const Matrix x = job.all_numbers(width_, false);
  Matrix sums(job.rows, std::ssize(ensemble_.base));
  job.pool.split(job.rows, kBlockRows, [&](int64_t begin, int64_t end) {
    // A leaf reads the first slot, which an ensemble of leaves alone would lack.
    std::vector<int64_t> keys((slots_.size() + 1) * kBlockRows);
    for (int64_t first = begin; first < end; first += kBlockRows) {
      sum_block(x, first, std::min(kBlockRows, end - first), keys.data(),
                sums.mutable_row(first).data());
    }
  });
  return job.give(ensemble_.classes, sums, ensemble_.link);
}

}  // namespace russet::classic
