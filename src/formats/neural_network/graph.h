#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/builder.h"

namespace russet::formats::nn {

using Integers = std::vector<int64_t>;

/// A value of the function that is being built. Its sizes may be unknown, but not its rank.
struct Blob {
  ir::ValueId id = 0;
  Shape shape;

  int rank() const { return shape.rank(); }
  /// The axis may count from the end. Throws if there is none.
  int64_t size(int64_t axis) const;
};
using Blobs = std::vector<Blob>;

/// One input of an op: values, or a constant. Integers saturate at 32 bits.
struct Operand {
  Operand(std::string_view name, const Blob& blob);
  Operand(std::string_view name, const Blobs& blobs);
  /// Binds nothing if there is no blob.
  Operand(std::string_view name, const std::optional<Blob>& blob);
  Operand(std::string_view name, const Tensor& tensor);
  Operand(std::string_view name, const Integers& integers);
  Operand(std::string_view name, int64_t integer);
  Operand(std::string_view name, int integer);
  Operand(std::string_view name, float real);
  Operand(std::string_view name, bool flag);
  Operand(std::string_view name, const char* text);
  ~Operand();

  std::string_view parameter;
  std::vector<ir::ValueId> values;
  std::optional<ir::Constant> literal;
};
using Operands = std::initializer_list<Operand>;

/// A shape built from numbers and from the sizes of blobs, which may be known only at run time.
class Sizes {
 public:
  Sizes() = default;
  /// One of the numbers may be -1, for the size that a reshape infers.
  explicit Sizes(const Shape& numbers) { append(numbers); }
  /// The sizes of `blob` from the axis `first` up to, but not including, `last`.
  Sizes(const Blob& blob, int first, int last) { append(blob, first, last); }
  explicit Sizes(const Blob& blob) : Sizes(blob, 0, blob.rank()) {}

  Sizes& append(const Shape& numbers);
  Sizes& append(const Blob& blob, int first, int last);

 private:
  friend class Graph;
  struct Source {
    Blob blob;
    int axis;
  };

  Shape known_;
  /// By position, where each unknown size is to be read.
  std::map<int, Source> sources_;
};

/// Builds a function from ops whose inputs may have flexible shapes.
class Graph {
 public:
  explicit Graph(ir::Function& function) : builder_(function) {}

  ops::Builder& builder() { return builder_; }
  ir::Function& function() const { return builder_.function(); }
  /// Names what is built from now on after `name`, which may be any text.
  void name_after(std::string_view name);
  /// Raises the function's opset, if it is older.
  void require_opset(ir::Opset opset) const;

  /// Calls `build`, whose ops go into `block`.
  void build_in(ir::Block& block, FunctionRef<void()> build);

  Blob op(std::string_view type, Operands operands);
  Blobs op(std::string_view type, Operands operands, size_t outputs);
  /// A value that nothing defines yet.
  Blob value(DType dtype, const Shape& shape);
  Blob constant(const ir::Constant& contents, std::string_view role);
  Blob real(float number);
  Blob integers(const Integers& numbers);
  /// Empty unless the blob is a constant.
  std::optional<Tensor> contents(const Blob& x) const;

  Blob cast(const Blob& x, DType dtype);
  /// Layers pass everything as floats. These two read them as indices and as conditions.
  Blob indices(const Blob& x) { return cast(x, DType::int32); }
  Blob to_bool(const Blob& x);

  /// A vector of int32.
  Blob vector_of(const Sizes& sizes);
  Blob fill(const Sizes& sizes, float value);
  Blob reshape(const Blob& x, const Sizes& sizes);
  Blob reshape(const Blob& x, const Shape& shape) { return reshape(x, Sizes(shape)); }
  /// Adds or removes leading axes of size 1. Removing those that it added takes no op.
  Blob with_rank(const Blob& x, int rank);
  bool has_added_axes(const Blob& x) const { return before_expand_.contains(x.id); }
  /// Applies an op that needs [batch, channels, height, width] to any tensor whose last three axes
  /// are channels, height and width.
  Blob as_nchw(const Blob& x, FunctionRef<Blob(const Blob&)> apply);

 private:
  /// Adds what `shape` knows to the declared shape of a new value.
  Blob declare(Blob x, const Shape& shape) const;

  ops::Builder builder_;
  std::vector<ir::Operation>* operations_ = &function().body.operations;
  std::string stem_;
  /// What a value was before its conversion to floats, its reshape, or its new leading axes.
  std::map<ir::ValueId, Blob> before_cast_;
  std::map<ir::ValueId, Blob> before_reshape_;
  std::map<ir::ValueId, Blob> before_expand_;
};

}  // namespace russet::formats::nn
