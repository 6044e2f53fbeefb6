#include <algorithm>
#include <map>

#include "base/heartbeat.h"
#include "base/limits.h"
#include "formats/classic/readers.h"

namespace russet::formats::classic {
namespace {

using Test = ir::TreeEnsemble::Test;

constexpr Code<Test> kTests[] = {{Test::at_most, field::tree_node::kBranchOnValueLessThanEqual},
                                 {Test::below, field::tree_node::kBranchOnValueLessThan},
                                 {Test::at_least, field::tree_node::kBranchOnValueGreaterThanEqual},
                                 {Test::above, field::tree_node::kBranchOnValueGreaterThan},
                                 {Test::equal, field::tree_node::kBranchOnValueEqual},
                                 {Test::unequal, field::tree_node::kBranchOnValueNotEqual},
                                 {Test::leaf, field::tree_node::kLeafNode}};
constexpr Code<ir::Link> kTreeLinks[] = {
    {ir::Link::none, field::tree_ensemble_regressor::kNoTransform},
    {ir::Link::softmax, field::tree_ensemble_regressor::kClassificationSoftMax},
    {ir::Link::logistic, field::tree_ensemble_regressor::kRegressionLogistic},
    {ir::Link::softmax_with_zero,
     field::tree_ensemble_regressor::kClassificationSoftMaxWithZeroClassReference}};

/// A tree's number and a node's.
using NodeId = std::pair<uint64_t, uint64_t>;

class TreeReader {
 public:
  TreeReader(ir::TreeEnsemble& ensemble, const Interface& interface)
      : ensemble_(ensemble), width_(input_width(interface).value_or(INT32_MAX)) {}

  /// Until link() is called, a node's children are their numbers in the file.
  void add(Message message) {
    using enum field::tree_node::Field;
    Heartbeat::beat();
    const NodeId id(message.integer(kTreeId), message.integer(kNodeId));
    ids_.push_back(id);
    check(ids_.size() - 1, index_.emplace(id, ids_.size() - 1).second, "is given twice");
    ir::TreeEnsemble::Node& node = ensemble_.nodes.emplace_back();
    node.test = known(kTests, message.integer(kNodeBehavior), "kind of node");
    if (node.test == Test::leaf) return read_terms(message, node);
    node.is_true_if_missing = message.integer(kMissingValueTracksTrueChild) != 0;
    node.feature = message.integer(kBranchFeatureIndex);
    node.value = message.fp64(kBranchFeatureValue);
    node.if_true = message.integer(kTrueChildNodeId);
    node.if_false = message.integer(kFalseChildNodeId);
    require(node.feature >= 0 && node.feature < width_,
            "node {} of tree {} tests the feature at {}, but there are only {}", id.second,
            id.first, static_cast<uint64_t>(node.feature), width_);
  }

  void link() {
    std::vector<bool> has_parent(ids_.size());
    for (size_t i = 0; i < ids_.size(); ++i) {
      ir::TreeEnsemble::Node& node = ensemble_.nodes[i];
      if (node.test == Test::leaf) continue;
      for (size_t* child : {&node.if_true, &node.if_false}) {
        const auto found = index_.find({ids_[i].first, *child});
        require(found != index_.end(), "node {} of tree {} leads to node {}, which is missing",
                ids_[i].second, ids_[i].first, *child);
        *child = found->second;
        check(*child, !has_parent[*child], "is reached twice, by two branches or a cycle");
        has_parent[*child] = true;
      }
    }
    for (const auto& [id, index] : index_) {
      if (has_parent[index]) continue;
      const bool is_first =
          ensemble_.roots.empty() || ids_[ensemble_.roots.back()].first != id.first;
      check(index, is_first, "is a second root");
      ensemble_.roots.push_back(index);
    }
    refuse_cycles();
  }

 private:
  void check(size_t node, bool condition, std::string_view fault) const {
    require(condition, "node {} of tree {} {}", ids_[node].second, ids_[node].first, fault);
  }

  void read_terms(Message& message, ir::TreeEnsemble::Node& leaf) {
    using enum field::evaluation_info::Field;
    leaf.first_term = ensemble_.terms.size();
    for (const std::string_view encoded : message.repeated(field::tree_node::kEvaluationInfo)) {
      Message term(encoded);
      const int64_t dimension = term.integer(kEvaluationIndex);
      check(ids_.size() - 1, dimension >= 0 && dimension < std::ssize(ensemble_.base),
            "adds to a dimension that the prediction lacks");
      ensemble_.terms.push_back({dimension, term.fp64(kEvaluationValue)});
    }
    leaf.end_term = ensemble_.terms.size();
  }

  /// No node has two parents, so one that no root reaches hangs from a cycle.
  void refuse_cycles() const {
    std::vector<bool> is_reached(ids_.size());
    for (std::vector<size_t> open = ensemble_.roots; !open.empty();) {
      const ir::TreeEnsemble::Node& node = ensemble_.nodes[open.back()];
      is_reached[open.back()] = true;
      open.pop_back();
      if (node.test != Test::leaf) open.insert(open.end(), {node.if_true, node.if_false});
    }
    for (size_t i = 0; i < ids_.size(); ++i) check(i, is_reached[i], "lies on or under a cycle");
  }

  ir::TreeEnsemble& ensemble_;
  int64_t width_;
  std::vector<NodeId> ids_;
  std::map<NodeId, size_t> index_;
};

}  // namespace

ir::TreeEnsemble read_trees(Message body, const Interface& interface, bool is_classifier) {
  using enum field::tree_ensemble_regressor::Field;
  using enum field::tree_ensemble_parameters::Field;
  Message parameters = body.message(kTreeEnsemble);
  ir::TreeEnsemble ensemble{
      .base = parameters.doubles(kBasePredictionValue),
      .link = known(kTreeLinks, body.integer(kPostEvaluationTransform), "transform")};
  const int64_t dimensions = parameters.integer(kNumPredictionDimensions);
  require(dimensions > 0, "it predicts {} dimensions", dimensions);
  check_limit(Limit::columns, dimensions, "dimensions are predicted");
  if (ensemble.base.empty()) ensemble.base.resize(dimensions);
  require(std::ssize(ensemble.base) == dimensions,
          "it predicts {} dimensions, but has {} base values", dimensions, ensemble.base.size());

  TreeReader reader(ensemble, interface);
  for (const std::string_view node : parameters.repeated(kNodes)) reader.add(Message(node));
  reader.link();
  if (!is_classifier) return ensemble;

  const size_t scores = dimensions + (ensemble.link == ir::Link::softmax_with_zero ? 1 : 0);
  ensemble.classes = read_classes(body, std::max<size_t>(scores, 2));
  const size_t classes = ir::count_of(*ensemble.classes);
  require(classes == scores || (classes == 2 && scores == 1), "it has {} classes, but {} scores",
          classes, scores);
  return ensemble;
}

}  // namespace russet::formats::classic
