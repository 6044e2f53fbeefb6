#pragma once

#include <string>
#include <vector>

#include "backend/backend.h"
#include "russet/tensor.h"

namespace russet::runtime {

/// A back end's memory, which only grows.
class Buffer {
 public:
  explicit Buffer(backend::Backend& backend) : backend_(&backend) {}

  /// Makes room for `bytes`. The contents are lost if it has to grow.
  std::byte* reserve(size_t bytes);

 private:
  backend::Backend* backend_;
  backend::Memory memory_;
  size_t size_ = 0;
};

/// A value that passes into, out of or between plans: row-major fp32 or int32, unless it is a
/// state. It keeps its memory from run to run.
class Slot {
 public:
  explicit Slot(backend::Backend& backend) : storage_(backend) {}
  Slot(Slot&&) = default;
  Slot& operator=(Slot&&) = default;

  const void* data() const { return data_; }
  const Shape& shape() const { return shape_; }
  size_t bytes() const { return shape_.count() * sizeof(float); }

  /// The contents of a tensor that is declared with this type.
  TensorView view(DType declared) const {
    return TensorView::row_major(data_, backend::compute_dtype(declared), shape_);
  }

  /// Uninitialized room for `shape`.
  void* resize(const Shape& shape);
  /// Stands for the caller's memory until it is next changed.
  void borrow(const void* data, const Shape& shape);
  void copy_from(const Slot& other);

 private:
  const void* data_ = nullptr;
  Shape shape_;
  Buffer storage_;
};

/// All the memory that one run changes. It only grows, so a warm run allocates nothing.
struct Workspace {
  Workspace(backend::Backend& backend, size_t values);

  /// Indexed by ValueId.
  std::vector<Slot> slots;
  Buffer scratch;
  std::string plan_key;
};

}  // namespace russet::runtime
