#include "ops/call.h"

#include "base/fail.h"
#include "ops/registry.h"
#include "russet/internal/numbers.h"

namespace russet::ops {
namespace {

template <typename T>
T parse_default(std::string_view text) {
  T value = text == "true" ? 1 : 0;
  read_number(text, value);
  return value;
}

template <typename T>
std::vector<T> flatten(const Tensor& tensor) {
  const Tensor converted = tensor.as(kDTypeOf<T>);
  const std::span<const T> values = converted.values<T>();
  return {values.begin(), values.end()};
}

template <typename T>
T only(const std::vector<T>& values, std::string_view parameter) {
  require(values.size() == 1, "'{}' must be one value, not {}", parameter, values.size());
  return values.front();
}

}  // namespace

Call::Call(const Scope& scope, const ir::Operation& op)
    : scope_(scope), op_(op), definition_(definition_of(op.type, scope.function().opset)) {}

std::span<const ir::ValueId> Call::inputs(std::string_view parameter) const {
  const ir::Argument* argument = op_.find(parameter);
  if (argument == nullptr) return {};
  return argument->values;
}

int64_t Call::integer(std::string_view parameter) const {
  if (!has(parameter)) return parse_default<int64_t>(default_of(parameter));
  return only(integers(parameter), parameter);
}

float Call::real(std::string_view parameter) const {
  if (!has(parameter)) return parse_default<float>(default_of(parameter));
  return only(reals(parameter), parameter);
}

std::string Call::text(std::string_view parameter) const {
  if (!has(parameter)) return std::string(default_of(parameter));
  const auto& constant = scope_.function()[input(parameter)].constant;
  if (!constant) fail(ErrorCode::bad_model, "'{}' must be a constant string", parameter);
  return only(constant->strings(), parameter);
}

std::vector<int64_t> Call::integers(std::string_view parameter) const {
  return has(parameter) ? flatten<int64_t>(tensor(parameter)) : std::vector<int64_t>();
}

std::vector<int64_t> Call::integers(std::string_view parameter, int count, int64_t fallback) const {
  std::vector<int64_t> values = integers(parameter);
  if (!has(parameter)) values.assign(count, fallback);
  require(std::ssize(values) == count, "'{}' must have {} values, not {}", parameter, count,
          values.size());
  return values;
}

std::vector<float> Call::reals(std::string_view parameter) const {
  return has(parameter) ? flatten<float>(tensor(parameter)) : std::vector<float>();
}

int Call::axis(std::string_view parameter, int rank) const {
  return normalize_axis(integer(parameter), rank);
}

std::string_view Call::default_of(std::string_view parameter) const {
  const Parameter* found = definition_.find(parameter);
  if (found == nullptr || found->default_value.empty()) {
    fail(ErrorCode::bad_model, "the input '{}' is missing", parameter);
  }
  return found->default_value;
}

int normalize_axis(int64_t axis, int rank) {
  require(-rank <= axis && axis < rank, "the axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace russet::ops
