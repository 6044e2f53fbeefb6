#include "formats/neural_network/graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "base/limits.h"
#include "formats/neural_network/inference.h"

namespace russet::formats::nn {
namespace {

Tensor int32_tensor(const Shape& shape, const Integers& numbers) {
  std::vector<int32_t> narrow;
  narrow.reserve(numbers.size());
  for (const int64_t number : numbers) {
    narrow.push_back(static_cast<int32_t>(std::clamp<int64_t>(number, INT32_MIN, INT32_MAX)));
  }
  return Tensor::of<int32_t>(shape, narrow);
}

bool only_moves_data(std::string_view type) {
  return type == "reshape" || type == "expand_dims" || type == "squeeze" || type == "cast" ||
         type.starts_with("constexpr_");
}

}  // namespace

int64_t Blob::size(int64_t axis) const { return shape[ops::normalize_axis(axis, rank())]; }

Operand::Operand(std::string_view name, const Blob& blob) : parameter(name), values{blob.id} {}

Operand::Operand(std::string_view name, const Blobs& blobs) : parameter(name) {
  for (const Blob& blob : blobs) values.push_back(blob.id);
}

Operand::Operand(std::string_view name, const std::optional<Blob>& blob) : parameter(name) {
  if (blob) values.push_back(blob->id);
}

Operand::Operand(std::string_view name, const Tensor& tensor) : parameter(name), literal(tensor) {}

Operand::Operand(std::string_view name, const Integers& integers)
    : Operand(name, int32_tensor({std::ssize(integers)}, integers)) {}

Operand::Operand(std::string_view name, int64_t integer)
    : Operand(name, int32_tensor({}, {integer})) {}

Operand::Operand(std::string_view name, int integer) : Operand(name, int64_t{integer}) {}

Operand::Operand(std::string_view name, float real) : Operand(name, Tensor::of({}, {real})) {}

Operand::Operand(std::string_view name, bool flag) : Operand(name, Tensor::of({}, {flag})) {}

Operand::Operand(std::string_view name, const char* text)
    : parameter(name), literal(ir::Constant(Shape(), {text})) {}

Operand::~Operand() = default;

Sizes& Sizes::append(const Shape& numbers) {
  known_.append(numbers);
  return *this;
}

Sizes& Sizes::append(const Blob& blob, int first, int last) {
  for (const int64_t size : blob.shape.slice(first, last)) {
    if (size == Shape::kUnknown) sources_.emplace(known_.rank(), Source{blob, first});
    known_.push_back(size);
    ++first;
  }
  return *this;
}

void Graph::name_after(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  stem_ = name.empty() || is_digit(name[0]) ? "layer_" : "";
  for (const char c : name) {
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    stem_ += letter || is_digit(c) ? c : '_';
  }
}

void Graph::require_opset(ir::Opset opset) const {
  function().opset = std::max(function().opset, opset);
}

void Graph::build_in(ir::Block& block, FunctionRef<void()> build) {
  std::vector<ir::Operation>* outer = std::exchange(operations_, &block.operations);
  builder_.append_to(*operations_);
  build();
  operations_ = outer;
  builder_.append_to(*operations_);
}

Blob Graph::op(std::string_view type, Operands operands) { return op(type, operands, 1)[0]; }

Blobs Graph::op(std::string_view type, Operands operands, size_t outputs) {
  check_limit(Limit::ops, std::ssize(function().values), "ops are needed for its layers");
  ir::Operation op{.type = std::string(type)};
  for (const Operand& operand : operands) {
    ir::Argument argument{std::string(operand.parameter), operand.values};
    if (operand.literal) argument.values = {builder_.literal(*operand.literal)};
    if (!argument.values.empty()) op.inputs.push_back(std::move(argument));
  }
  const std::string name = only_moves_data(type) ? fmt::format("{}_{}", stem_, type) : stem_;
  for (size_t i = 0; i < outputs; ++i) op.outputs.push_back(builder_.value(name, {}));
  op.name = function()[op.outputs[0]].name;

  const ops::Types types = infer_types(function(), op);
  Blobs results;
  for (size_t i = 0; i < outputs; ++i) {
    function()[op.outputs[i]].type = {types[i].dtype, types[i].shape};
    results.push_back({op.outputs[i], types[i].shape});
  }
  builder_.append(std::move(op));
  return results;
}

Blob Graph::value(DType dtype, const Shape& shape) {
  return {builder_.value(stem_, {dtype, shape}), shape};
}

Blob Graph::constant(const ir::Constant& contents, std::string_view role) {
  return {builder_.constant(contents, fmt::format("{}_{}", stem_, role)), contents.shape()};
}

Blob Graph::real(float number) {
  return {builder_.literal(ir::Constant(Tensor::of({}, {number}))), {}};
}

Blob Graph::integers(const Integers& numbers) {
  const Shape shape = {std::ssize(numbers)};
  return {builder_.literal(ir::Constant(int32_tensor(shape, numbers))), shape};
}

std::optional<Tensor> Graph::contents(const Blob& x) const {
  const std::optional<ir::Constant>& constant = function()[x.id].constant;
  return constant ? std::optional(constant->tensor()) : std::nullopt;
}

Blob Graph::cast(const Blob& x, DType dtype) {
  const auto dtype_of = [&](const Blob& blob) { return function()[blob.id].type.dtype; };
  if (dtype_of(x) == dtype) return x;
  const auto before = before_cast_.find(x.id);
  if (before != before_cast_.end() && dtype_of(before->second) == dtype) return before->second;
  if (const auto known = contents(x)) return constant(ir::Constant(known->as(dtype)), "cast");
  Blob result = op("cast", {{"x", x}, {"dtype", std::string(dtype_name(dtype)).c_str()}});
  if (dtype == DType::fp32) before_cast_.emplace(result.id, x);
  return result;
}

Blob Graph::to_bool(const Blob& x) {
  const auto before = before_cast_.find(x.id);
  if (before != before_cast_.end() && function()[before->second.id].type.dtype == DType::boolean) {
    return before->second;
  }
  return op("not_equal", {{"x", x}, {"y", 0.0F}});
}

Blob Graph::vector_of(const Sizes& sizes) {
  if (sizes.sources_.empty()) return integers({sizes.known_.begin(), sizes.known_.end()});
  Blobs pieces;
  for (const int64_t size : sizes.known_) pieces.push_back(integers({size}));
  for (const auto& [position, source] : sizes.sources_) {
    pieces[position] = op("slice_by_size", {{"x", op("shape", {{"x", source.blob}})},
                                            {"begin", Integers{source.axis}},
                                            {"size", Integers{1}}});
  }
  return pieces.size() == 1 ? pieces[0] : op("concat", {{"values", pieces}, {"axis", 0}});
}

Blob Graph::fill(const Sizes& sizes, float value) {
  return declare(op("fill", {{"shape", vector_of(sizes)}, {"value", value}}), sizes.known_);
}

Blob Graph::reshape(const Blob& x, const Sizes& sizes) {
  const Shape& shape = sizes.known_;
  if (shape.is_fixed() && shape == x.shape) return x;
  const bool has_zero = std::find(shape.begin(), shape.end(), 0) != shape.end();
  const auto before = before_reshape_.find(x.id);
  if (before != before_reshape_.end() && !has_zero) return reshape(Blob(before->second), sizes);
  if (shape.is_fixed() && !has_zero && function()[x.id].constant) {
    const Tensor known = function()[x.id].constant->tensor();
    require(known.count() == shape.count(), "cannot reshape {} to {}", x.shape, shape);
    return constant(ir::Constant(known.reshaped(shape)), "reshaped");
  }
  const bool one_unknown = std::count(shape.begin(), shape.end(), Shape::kUnknown) == 1;
  Blob result = op("reshape", {{"x", x}, {"shape", vector_of(one_unknown ? Sizes(shape) : sizes)}});
  before_reshape_.emplace(result.id, x);
  return declare(result, shape);
}

Blob Graph::with_rank(const Blob& x, int rank) {
  if (x.rank() == rank) return x;
  const auto before = before_expand_.find(x.id);
  if (before != before_expand_.end()) return with_rank(Blob(before->second), rank);
  Integers axes(std::abs(rank - x.rank()));
  std::iota(axes.begin(), axes.end(), 0);
  if (rank < x.rank()) return op("squeeze", {{"x", x}, {"axes", axes}});
  Blob result = op("expand_dims", {{"x", x}, {"axes", axes}});
  before_expand_.emplace(result.id, x);
  return result;
}

Blob Graph::as_nchw(const Blob& x, FunctionRef<Blob(const Blob&)> apply) {
  const int rank = x.rank();
  require(rank >= 3, "the input must have rank 3 or more, not the shape {}", x.shape);
  if (rank <= 4 || x.shape.slice(0, rank - 4) == Shape::filled(rank - 4, 1)) {
    return with_rank(apply(with_rank(x, 4)), rank);
  }
  const Blob y = apply(reshape(x, Sizes(Shape{-1}).append(x, rank - 3, rank)));
  return reshape(y, Sizes(x, 0, rank - 3).append(y, 1, 4));
}

Blob Graph::declare(Blob x, const Shape& shape) const {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 0) x.shape[axis] = shape[axis];
  }
  function()[x.id].type.shape = x.shape;
  return x;
}

}  // namespace russet::formats::nn
