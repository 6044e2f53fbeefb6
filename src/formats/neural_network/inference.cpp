#include "formats/neural_network/inference.h"

#include <algorithm>
#include <optional>

#include "base/fail.h"

// Shape rules need fixed shapes. So each is tried with several placeholders for the unknown sizes,
// and an output's size counts as known if all trials agree on it. That fails where an op ties an
// unknown size to a known one, or reads a value that is computed; then only the rank is kept.

namespace russet::formats::nn {
namespace {

constexpr int64_t kUnknown = Shape::kUnknown;

/// A small size reveals slices that get clamped. Large ones with many divisors fit any window.
constexpr int64_t kPlaceholders[] = {1, 720, 1440, 720720, 1441440};

class TrialScope final : public ops::Scope {
 public:
  TrialScope(const ir::Function& function, int64_t placeholder)
      : Scope(function), placeholder_(placeholder) {}

  ops::TensorType type(ir::ValueId id) const override {
    ops::TensorType type = Scope::type(id);
    exact_ = exact_ && type.shape.is_fixed();
    for (int axis = 0; axis < type.shape.rank(); ++axis) {
      if (type.shape[axis] == kUnknown) type.shape[axis] = placeholder_;
    }
    return type;
  }

  Tensor value(ir::ValueId id) const override {
    exact_ = exact_ && is_known(id);
    return Scope::value(id);
  }

  /// Whether the rule has read only known shapes and values.
  bool is_exact() const { return exact_; }

 private:
  int64_t placeholder_;
  mutable bool exact_ = true;
};

std::optional<ops::Types> types_by_trial(const ir::Function& function, const ir::Operation& op) {
  std::vector<ops::Types> trials;
  int large_trials = 0;
  for (const int64_t placeholder : kPlaceholders) {
    const TrialScope scope(function, placeholder);
    const ops::Call call(scope, op);
    try {
      trials.push_back(call.definition().rule(call));
    } catch (const Error&) {
      if (scope.is_exact()) throw;
      continue;
    }
    if (scope.is_exact()) return trials.back();
    if (placeholder > 1) ++large_trials;
  }
  if (large_trials < 2) return std::nullopt;
  ops::Types types = trials.back();
  for (const ops::Types& trial : trials) {
    for (size_t i = 0; i < types.size(); ++i) {
      types[i].shape = common_shape(types[i].shape, trial[i].shape);
    }
  }
  return types;
}

/// An unknown size that is squeezed away must be 1, which no trial would find.
ops::Types squeezed_types(const ops::Call& call) {
  ops::TensorType type = call.type("x");
  Shape shape;
  const std::vector<int64_t> axes = call.integers("axes");
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    const bool named = std::any_of(axes.begin(), axes.end(), [&](int64_t each) {
      return ops::normalize_axis(each, type.shape.rank()) == axis;
    });
    if (!named || (type.shape[axis] != 1 && type.shape[axis] != kUnknown)) {
      shape.push_back(type.shape[axis]);
    }
  }
  return {{type.dtype, shape}};
}

int rank_of_result(const ops::Call& call) {
  const std::string& op = call.op().type;
  if (call.has("shape")) {
    const Shape sizes = call.shape("shape");
    if (!sizes.is_fixed()) fail(ErrorCode::unsupported, "a tensor's rank depends on the inputs");
    return static_cast<int>(std::min<int64_t>(sizes.count(), Shape::kMaxRank + 1));
  }
  if (op == "range_1d") return 1;
  if (op == "one_hot") return call.shape("indices").rank() + 1;
  if (op == "stack") return call.shape("values").rank() + 1;
  if (op == "gather_nd") fail(ErrorCode::unsupported, "a tensor's rank depends on the inputs");
  if (op == "slice_by_index") {
    const std::vector<int64_t> squeezed = call.integers("squeeze_mask");
    return static_cast<int>(std::count(squeezed.begin(), squeezed.end(), 0));
  }
  if (call.has("data")) return call.shape("data").rank();
  if (call.has("weight")) return call.shape("x").rank();
  int rank = 0;
  for (const ir::Argument& argument : call.op().inputs) {
    rank = std::max(rank, call.shape(argument.parameter).rank());
  }
  return rank;
}

ops::Types types_by_rank(const ops::Call& call) {
  const std::string& op = call.op().type;
  if (op == "slice_by_size" && call.scope().is_known(call.input("size"))) {
    Shape sizes;
    for (const int64_t size : call.integers("size")) sizes.push_back(std::max(size, kUnknown));
    return {{call.dtype("x"), sizes}};
  }
  if (op == "non_zero") return {{DType::int32, {kUnknown, call.shape("x").rank()}}};
  DType dtype = DType::fp32;
  if (call.has("x")) dtype = call.dtype("x");
  if (call.has("values")) dtype = call.dtype("values");
  if (op.ends_with("equal") || op == "less" || op == "greater") dtype = DType::boolean;
  ops::Types types(call.op().outputs.size(),
                   {dtype, Shape::filled(rank_of_result(call), kUnknown)});
  if (op == "topk") types[1].dtype = DType::int32;
  if (op == "non_maximum_suppression") {
    types[2] = {DType::int32, {kUnknown, kUnknown}};
    types[3] = {DType::int32, {kUnknown}};
  }
  if (call.has("initial_h")) {
    for (size_t state = 1; state < types.size(); ++state) types[state].shape.erase(0);
  }
  return types;
}

}  // namespace

ops::Types infer_types(const ir::Function& function, const ir::Operation& op) {
  const ops::Scope scope(function);
  const ops::Call call(scope, op);
  ops::check_signature(call);
  if (op.type == "squeeze") return squeezed_types(call);
  const std::optional<ops::Types> types = types_by_trial(function, op);
  return types ? *types : types_by_rank(call);
}

Shape common_shape(Shape a, const Shape& b) {
  if (a.rank() != b.rank()) {
    fail(ErrorCode::unsupported, "a tensor can be {} or {}, but needs one rank", a, b);
  }
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a[axis] != b[axis]) a[axis] = kUnknown;
  }
  return a;
}

}  // namespace russet::formats::nn
