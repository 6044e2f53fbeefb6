#pragma once

#include <unordered_set>
#include <vector>

#include "ir/use_def.h"
#include "runtime/folding_scope.h"

namespace russet::runtime {

/// A scope for a plan that is to serve other runs than the example that it is made from. What
/// follows from a guessed shape or guessed contents is not known, but is computed in each run;
/// value() still gives the example's. With no guesses this is just the example's scope.
class GuessingScope final : public ops::Scope {
 public:
  explicit GuessingScope(FoldingScope& example) : Scope(example.function()), example_(example) {}

  void guess_shape(ir::ValueId input) { shapes_.insert(input); }
  void guess_contents(ir::ValueId input) { contents_.insert(input); }
  /// As FoldingScope::add_op().
  bool add_op(const ir::Operation& op);

  /// The values whose contents only the example knows.
  std::vector<ir::ValueId> guessed() const { return {contents_.begin(), contents_.end()}; }
  /// False if a guessed shape is empty: ops on it would get no kernel to check the guess.
  bool is_good_example() const;

  ops::TensorType type(ir::ValueId id) const override { return example_.type(id); }
  bool is_known(ir::ValueId id) const override {
    return example_.is_known(id) && !contents_.contains(id);
  }
  bool is_constant(ir::ValueId id) const override { return example_.is_constant(id); }
  Tensor value(ir::ValueId id) const override { return example_.value(id); }

 private:
  FoldingScope& example_;
  std::unordered_set<ir::ValueId> shapes_;
  std::unordered_set<ir::ValueId> contents_;
};

/// The function's inputs that are attention masks for any number of keys.
std::vector<ir::ValueId> masks_of_any_length(const ir::Function& function, const ir::UseDef& uses);

}  // namespace russet::runtime
