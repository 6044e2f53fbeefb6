#include "runtime/workspace.h"

#include <cstring>

#include "base/convert.h"

namespace russet::runtime {

std::byte* Buffer::reserve(size_t bytes) {
  if (!memory_ || bytes > size_) {
    memory_.reset();  // First, so that the old and the new are never both held.
    memory_ = backend_->allocate(bytes);
    size_ = bytes;
  }
  return memory_.get();
}

void* Slot::resize(const Shape& shape) {
  void* data = storage_.reserve(byte_size(DType::fp32, shape.count()));
  borrow(data, shape);
  return data;
}

void Slot::borrow(const void* data, const Shape& shape) {
  data_ = data;
  shape_ = shape;
}

void Slot::copy_from(const Slot& other) {
  void* data = resize(other.shape());
  if (bytes() > 0) std::memcpy(data, other.data(), bytes());
}

Workspace::Workspace(backend::Backend& backend, size_t values) : scratch(backend) {
  slots.reserve(values);
  while (slots.size() < values) slots.emplace_back(backend);
}

}  // namespace russet::runtime
