#pragma once

#include <cstdint>
#include <functional>

#include "backend/backend.h"
#include "backend/executable.h"
#include "base/function_ref.h"
#include "base/thread_pool.h"
#include "ir/program.h"

namespace russet::cpu {

using backend::compute_dtype;

/// An op that only moves elements treats fp32 and int32 alike, as words.
using Word = uint32_t;

/// A buffer whose address is decided for each run. A default one stands for a null pointer.
using BufferId = uint32_t;
template <typename T>
struct In {
  BufferId id = 0;
};
template <typename T>
struct Out {
  BufferId id = 0;
};

/// What a kernel is given on each run.
struct Frame {
  void* const* buffers;
  ThreadPool& pool;
  FunctionRef<void(ir::ValueId, const TensorView&)> observe;
  /// Gives a new seed on each call. The model's seed decides the sequence.
  FunctionRef<uint64_t()> next_seed;
  backend::Arguments arguments;
  backend::Journal* journal;

  template <typename T>
  const T* operator[](In<T> buffer) const {
    return static_cast<const T*>(buffers[buffer.id]);
  }
  template <typename T>
  T* operator[](Out<T> buffer) const {
    return static_cast<T*>(buffers[buffer.id]);
  }
};

/// It allocates nothing and changes only its outputs and scratch, so threads may share it.
using Kernel = std::function<void(const Frame&)>;

}  // namespace russet::cpu
