#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "backend/backend.h"
#include "ir/model.h"
#include "optimize/recipe/recipe.h"
#include "runtime/observer.h"

namespace russet::optimize {

/// The Hessian of a layer's squared output error in any one row of its weight: the sum of x x^T
/// over its inputs x.
struct Hessian {
  /// The upper triangle of fp32 [d, d].
  Tensor sums;
  /// What each input channel has been divided by since. Empty stands for ones.
  std::vector<float> divisors;

  int64_t size() const { return sums.shape()[0]; }
};

/// Gathers the Hessian of each weight that GPTQ is to round. That takes 4 d^2 bytes for d input
/// channels, however many samples there are. Weights with the same inputs share one.
class Hessians : public runtime::Observer {
 public:
  /// `model` must stay unchanged while it is observed, and `backend` must outlive this.
  Hessians(const ir::Model& model, const Recipe& recipe, backend::Backend& backend);

  bool is_empty() const { return by_input_.empty(); }
  std::set<ir::ValueId> values_to_watch(const ir::Function& function) const;
  /// Values that it did not ask for are ignored.
  void observe(const ir::Function& function, ir::ValueId value, const TensorView& tensor) override;
  bool can_do_with_summary(const ir::Function& function, ir::ValueId value,
                           backend::SummaryRequest& request) const override;

  /// Nothing if the weight's inputs were never seen, were all
  /// zero or were not finite.
  std::optional<Hessian> of(const ir::Constant& weight) const;

 private:
  class Sum;
  /// A tensor whose vectors along `axis` are a weight's inputs.
  struct Input {
    const ir::Function* function;
    ir::ValueId value;
    int axis;

    auto operator<=>(const Input&) const = default;
  };

  /// Those that take a value's vectors, each with the axis.
  std::vector<std::pair<int, Sum*>> sums_of(const ir::Function& function, ir::ValueId value) const;

  /// By identity. Each constant is held so that its address is not reused.
  std::map<const void*, std::pair<ir::Constant, std::shared_ptr<Sum>>> by_weight_;
  std::map<Input, std::vector<std::shared_ptr<Sum>>> by_input_;
};

}  // namespace russet::optimize
