#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cpu/frame.h"
#include "cpu/layout.h"
#include "ir/use_def.h"
#include "ops/call.h"
#include "ops/strided_view.h"

namespace russet::cpu {

using ops::StridedView;

/// Who narrows an output to its declared type: rounds floats as Lowering::rounds() says, and wraps
/// integers to their width. The plan does it in a second pass.
enum class Narrowing { by_plan, by_kernel };

/// A value that is a view of a buffer, in which it may have a narrower type.
struct PlannedView {
  BufferId buffer;
  DType dtype;
  /// As planned.
  StridedView example;
  /// If it depends on a guess, where each run's view is kept.
  In<StridedView> latest;

  bool varies() const { return latest.id != 0; }
  const StridedView& in(const Frame& frame) const { return varies() ? *frame[latest] : example; }
};

/// What a binding builds its part of a plan with. It asks for buffers, then emits kernels that use
/// them. All that one binding asks for stays alive through all its kernels, and no two overlap. A
/// binding whose outputs turn out to be unread is dropped, so it may bypass the ops before it.
class Lowering {
 public:
  virtual ~Lowering() = default;

  /// Every shape is fixed here.
  virtual const ops::Scope& scope() const = 0;
  /// Of the whole function, of which this plan may be a part.
  virtual const ir::UseDef& uses() const = 0;
  /// The size of the pool that the kernels will be given. It must not affect their results.
  virtual int threads() const = 0;

  /// The value as T in `layout`. If it lies otherwise it is converted first, and only once.
  template <typename T>
  In<T> read(ir::ValueId value, const Layout& layout = {}) {
    return {read_buffer(value, kDTypeOf<T>, layout)};
  }
  /// Null if the parameter is not bound.
  template <typename T>
  In<T> read_optional(const ops::Call& call, std::string_view parameter) {
    return call.has(parameter) ? read<T>(call.input(parameter)) : In<T>();
  }
  /// The layout that the value was written in, which is free to read.
  virtual Layout layout_of(ir::ValueId value) const = 0;

  /// Uninitialized memory for the value. Words are never narrowed.
  template <typename T>
  Out<T> write(ir::ValueId value, const Layout& layout = {},
               Narrowing narrowing = Narrowing::by_plan) {
    return {write_buffer(value, kDTypeOf<T>, layout, narrowing)};
  }
  /// Memory for a value that starts as a copy of `old`. It is the same memory if nothing needs
  /// `old` afterwards, so the kernel must compare the addresses before it copies.
  template <typename T>
  Out<T> overwrite(ir::ValueId value, In<T> old, const Layout& layout = {},
                   Narrowing narrowing = Narrowing::by_plan) {
    const Out<T> buffer = write<T>(value, layout, narrowing);
    allow_reuse(old.id, buffer.id);
    return buffer;
  }
  /// Makes `value` another view of all of a buffer that read() gave. No kernel is needed.
  template <typename T>
  void alias(ir::ValueId value, In<T> buffer, const Layout& layout = {}) {
    alias_buffer(value, buffer.id, layout);
  }
  // Views. They start at a state or at a guess, and cost nothing until read() copies one.

  /// Null unless the value is a view.
  virtual const PlannedView* find_view(ir::ValueId value) const = 0;
  /// Any value, where it lies.
  virtual PlannedView read_view(ir::ValueId value) = 0;
  virtual void place_view(ir::ValueId value, const PlannedView& view) = 0;
  /// All of a state, for the kernel to change. Older views of it become copies first.
  virtual PlannedView write_state(ir::ValueId state) = 0;
  /// Says that the kernel looks at a guessed parameter, or at the shape of a view, in each run.
  /// Otherwise the plan checks that it is as in the example.
  virtual void follow(ir::ValueId value) = 0;

  /// Whether the value is to be rounded to fp16 when it is written.
  virtual bool rounds(ir::ValueId value) const = 0;

  template <typename T>
  Out<T> scratch(int64_t count) {
    return {scratch_buffer(count, sizeof(T))};
  }
  /// A table that the binding computed for this plan.
  template <typename T>
  In<T> hold(const Tensor& table) {
    return {hold_buffer(table)};
  }
  /// What `make` derives from known values, such as packed weights. If they are constants, it is
  /// made once and shared by every plan; `form` must then name all else that it depends on.
  template <typename T>
  In<T> prepare(const std::vector<ir::ValueId>& sources, const std::string& form,
                FunctionRef<Tensor()> make) {
    return {prepare_buffer(sources, form, make)};
  }

  /// `flops` is for profiles; a multiply-add counts as two.
  virtual void emit(Kernel kernel, int64_t flops = 0) = 0;

  /// The op that makes the value, if that is in this plan or the value is a constant.
  virtual const ir::Operation* producer(ir::ValueId value) const = 0;
  /// Whether a fused kernel may skip the value: precision is not strict, and the value is neither
  /// observed nor needed after this plan.
  virtual bool is_fusable(ir::ValueId value) const = 0;
  /// The ops that read a fusable value, if all of them could be absorbed; else none.
  virtual std::span<const ir::Operation* const> consumers(ir::ValueId value) const = 0;
  /// Null unless there is just one.
  const ir::Operation* sole_consumer(ir::ValueId value) const {
    const auto all = consumers(value);
    return all.size() == 1 ? all[0] : nullptr;
  }
  /// The op directly after `op`, if that is in this plan.
  virtual const ir::Operation* next(const ir::Operation& op) const = 0;
  /// Whether read() can give the value yet.
  virtual bool is_ready(ir::ValueId value) const = 0;
  /// Says that the current binding does the work of a later op too.
  virtual void absorb(const ir::Operation& op) = 0;

 private:
  virtual BufferId read_buffer(ir::ValueId value, DType dtype, const Layout& layout) = 0;
  virtual BufferId write_buffer(ir::ValueId value, DType dtype, const Layout& layout,
                                Narrowing narrowing) = 0;
  virtual void alias_buffer(ir::ValueId value, BufferId buffer, const Layout& layout) = 0;
  virtual void allow_reuse(BufferId old, BufferId made) = 0;
  virtual BufferId scratch_buffer(int64_t count, int64_t element_size) = 0;
  virtual BufferId hold_buffer(const Tensor& table) = 0;
  virtual BufferId prepare_buffer(const std::vector<ir::ValueId>& sources, const std::string& form,
                                  FunctionRef<Tensor()> make) = 0;
};

}  // namespace russet::cpu
