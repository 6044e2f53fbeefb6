#include "cpu/lower.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/arithmetic.h"
#include "base/convert.h"
#include "base/fail.h"
#include "base/platform.h"
#include "base/report_progress.h"
#include "cpu/bindings.h"
#include "cpu/kernels/copy.h"
#include "cpu/kernels/simd_targets.h"
#include "cpu/kernels/wrap.h"
#include "cpu/views.h"
#include "ops/inputs.h"

namespace russet::cpu {
namespace {

/// One of the forms in which a value lies in memory.
struct Placement {
  BufferId buffer;
  DType dtype;
  Layout layout;
};

std::shared_ptr<const std::byte> elements_of(const Tensor& tensor) {
  return {std::make_shared<Tensor>(tensor), tensor.bytes().data()};
}

class Lowerer final : public Lowering {
 public:
  Lowerer(const ops::Scope& scope, const backend::Subgraph& subgraph,
          const LoweringOptions& options, PreparedWeights& weights)
      : scope_(scope),
        subgraph_(subgraph),
        options_(options),
        weights_(weights),
        ops_(subgraph.ops.begin(), subgraph.ops.end()),
        outputs_(subgraph.outputs.begin(), subgraph.outputs.end()),
        observed_(subgraph.observed.begin(), subgraph.observed.end()),
        guessed_(subgraph.guessed.begin(), subgraph.guessed.end()) {}

  Schedule run() && {
    for (const ir::ValueId value : subgraph_.inputs) take_in(value);
    for (const ir::ValueId value : subgraph_.observed) {
      if (scope_.is_known(value)) observe(value);
    }
    for (const ir::Operation* op : subgraph_.ops) {
      if (subgraph_.progress != nullptr) report_progress(*subgraph_.progress, {"running"});
      at_place({.op = ir::describe(scope_.function(), *op)}, [&] { bind(*op); });
    }
    for (const ir::ValueId value : subgraph_.outputs) give_out(value);
    schedule_.prune();
    schedule_.update_in_place(subgraph_.dying);
    return std::move(schedule_);
  }

  const ops::Scope& scope() const override { return scope_; }
  const ir::UseDef& uses() const override { return options_.uses; }
  int threads() const override { return options_.threads; }

  Layout layout_of(ir::ValueId value) const override {
    return computed_.contains(value) && !views_.contains(value)
               ? placements_.at(value).front().layout
               : Layout();
  }

  bool rounds(ir::ValueId value) const override {
    return options_.precision != Precision::fp32 && scope_.type(value).dtype == DType::fp16;
  }

  void emit(Kernel kernel, int64_t flops) override {
    step_.kernels.push_back(std::move(kernel));
    step_.flops += flops;
  }

  const ir::Operation* producer(ir::ValueId value) const override {
    const ir::Operation* op = options_.uses.producer(value);
    return ops_.contains(op) || scope_.is_constant(value) ? op : nullptr;
  }

  bool is_fusable(ir::ValueId value) const override {
    return options_.precision != Precision::strict && !outputs_.contains(value) &&
           !observed_.contains(value) && !guessed_.contains(value);
  }

  std::span<const ir::Operation* const> consumers(ir::ValueId value) const override {
    const auto all = options_.uses.consumers(value);
    const auto is_free = [&](auto* op) { return ops_.contains(op) && !absorbed_.contains(op); };
    return is_fusable(value) && std::ranges::all_of(all, is_free) ? all : all.first(0);
  }

  const ir::Operation* next(const ir::Operation& op) const override {
    return ops_.contains(&op + 1) ? &op + 1 : nullptr;
  }

  bool is_ready(ir::ValueId value) const override {
    return computed_.contains(value) || scope_.is_known(value);
  }

  void absorb(const ir::Operation& op) override { absorbed_.insert(&op); }

  const PlannedView* find_view(ir::ValueId value) const override {
    const auto found = views_.find(value);
    return found != views_.end() ? &found->second : nullptr;
  }

  PlannedView read_view(ir::ValueId value) override {
    if (const PlannedView* view = find_view(value)) {
      step_.reads.insert(step_.reads.end(), {view->buffer, view->latest.id});
      return *view;
    }
    const auto& stored = scope_.function()[value].constant;
    const DType dtype =
        stored && stored->dtype() == DType::fp16 ? DType::fp16 : natural_dtype(value);
    const Shape shape = scope_.shape(value);
    const Layout layout = layout_of(value);
    return {read_buffer(value, dtype, layout), dtype, StridedView(shape, layout.strides(shape))};
  }

  void place_view(ir::ValueId value, const PlannedView& view) override {
    views_.insert_or_assign(value, view);
    views_of_buffer_[view.buffer].push_back(value);
    computed_.insert(value);
    placed_.push_back(value);
  }

  PlannedView write_state(ir::ValueId state) override {
    const PlannedView whole = views_.at(state);
    // Most of these copies are never read, and so are pruned.
    for (const ir::ValueId value : std::exchange(views_of_buffer_[whole.buffer], {})) {
      copy_view(value);
      views_.erase(value);
    }
    step_.reads.push_back(whole.buffer);
    step_.has_effect = true;
    return whole;
  }

  void follow(ir::ValueId value) override { followed_.push_back(value); }

 private:
  BufferId read_buffer(ir::ValueId value, DType dtype, const Layout& layout) override {
    return step_.reads.emplace_back(find_or_convert(value, resolve(value, dtype), layout));
  }

  BufferId write_buffer(ir::ValueId value, DType dtype, const Layout& layout,
                        Narrowing narrowing) override {
    const DType stored = resolve(value, dtype);
    const BufferId buffer = step_.writes.emplace_back(add_temporary(value, stored));
    place(value, {buffer, stored, layout});
    if (narrowing == Narrowing::by_plan && dtype == natural_dtype(value))
      to_narrow_.push_back(value);
    return buffer;
  }

  void alias_buffer(ir::ValueId value, BufferId buffer, const Layout& layout) override {
    place(value, {buffer, read_dtypes_.at(buffer), layout});
  }

  void allow_reuse(BufferId old, BufferId made) override {
    step_.old_buffer = old;
    step_.new_buffer = made;
  }

  BufferId scratch_buffer(int64_t count, int64_t element_size) override {
    const int64_t bytes = checked_mul(count, element_size);
    return step_.writes.emplace_back(add_buffer({.kind = Buffer::Kind::temporary, .bytes = bytes}));
  }

  BufferId hold_buffer(const Tensor& table) override {
    schedule_.private_bytes += std::ssize(table.bytes());
    return step_.reads.emplace_back(add_held(elements_of(table)));
  }

  BufferId prepare_buffer(const std::vector<ir::ValueId>& sources, const std::string& form,
                          FunctionRef<Tensor()> make) override {
    const auto is_constant = [&](ir::ValueId value) { return scope_.is_constant(value); };
    if (!std::all_of(sources.begin(), sources.end(), is_constant)) return hold_buffer(make());
    return share(sources, form, [&] {
      return weights_.store != nullptr ? weights_.store->fetch(sources, form, make) : make();
    });
  }

  /// Holds a tensor that is made once for all plans.
  BufferId share(const std::vector<ir::ValueId>& sources, const std::string& form,
                 FunctionRef<Tensor()> make) {
    auto& tensors = weights_.tensors;
    auto found = tensors.find({sources, form});
    if (found == tensors.end())
      found = tensors.emplace(std::pair(sources, form), elements_of(make())).first;
    return step_.reads.emplace_back(add_held(found->second));
  }

  void take_in(ir::ValueId value) {
    const BufferId buffer = add_buffer({.kind = Buffer::Kind::input, .value = value});
    const ir::Type& type = scope_.function()[value].type;
    const StridedView whole(scope_.shape(value));
    const auto& loose = subgraph_.loose_inputs;
    if (type.kind == ir::TypeKind::state) {
      views_.emplace(
          value, PlannedView{buffer, backend::state_dtype(type.dtype, options_.precision), whole});
    } else if (std::find(loose.begin(), loose.end(), value) != loose.end()) {
      const Out<StridedView> latest = scratch<StridedView>(1);
      emit([=](const Frame& f) { new (f[latest]) StridedView(f.arguments(value).shape); }, 0);
      finish_step();
      place_view(value, {buffer, natural_dtype(value), whole, {latest.id}});
    } else {
      place(value, {buffer, natural_dtype(value), {}});
    }
  }

  void bind(const ir::Operation& op) {
    step_ = {.op = &op};
    placed_.clear();
    followed_.clear();
    if (!absorbed_.contains(&op)) call_binding(op);
    for (const ir::ValueId value : std::exchange(to_narrow_, {})) narrow(value);
    Step bound = std::exchange(step_, {.op = &op, .has_effect = true});
    if (!guessed_.empty() || !subgraph_.loose_inputs.empty()) check_guesses(op);
    finish_step();
    step_ = std::move(bound);
    finish_step();
    for (const ir::ValueId value : placed_) {
      if (observed_.contains(value)) observe(value);
    }
  }

  void call_binding(const ir::Operation& op) {
    const auto is_empty = [&](ir::ValueId value) { return scope_.shape(value).count() == 0; };
    if (!op.outputs.empty() && std::all_of(op.outputs.begin(), op.outputs.end(), is_empty)) {
      for (const ir::ValueId value : op.outputs) write<Word>(value);
    } else if (const ops::Call call(scope_, op); !bind_as_view(call, *this)) {
      find_binding(op.type)(call, *this);
    }
  }

  /// Checks whatever the op's binding took from the example. Shapes are checked as views are
  /// copied.
  void check_guesses(const ir::Operation& op) {
    ops::for_each_input(
        scope_.function(), op, [&](ir::ValueId value, const ops::Parameter& parameter) {
          if (parameter.need == ops::Need::data || scope_.is_known(value) ||
              std::find(followed_.begin(), followed_.end(), value) != followed_.end()) {
            return;
          }
          if (parameter.need == ops::Need::shape) {
            // Needing the value keeps the checks on the way to it from being pruned.
            read<Word>(value, layout_of(value));
            return emit([](const Frame&) {}, 0);
          }
          emit(
              [actual = read<Word>(value), example = scope_.value(value)](const Frame& f) {
                const std::span<const std::byte> bytes = example.bytes();
                if (!std::equal(bytes.begin(), bytes.end(),
                                reinterpret_cast<const std::byte*>(f[actual])))
                  throw backend::WrongGuess();
              },
              0);
        });
  }

  void finish_step() {
    if (!step_.kernels.empty()) schedule_.steps.push_back(std::move(step_));
    step_ = {};
  }

  void narrow(ir::ValueId value) {
    const BufferId buffer = placements_[value].front().buffer;
    const DType dtype = scope_.type(value).dtype;
    const int64_t count = scope_.shape(value).count();
    if (rounds(value)) {
      emit([=](const Frame& f) { kernels::round_to_half(f[Out<float>{buffer}], count, f.pool); },
           0);
    } else if (is_integer(dtype) && bit_width(dtype) < 32) {
      emit([=](const Frame& f) { kernels::wrap(f[Out<int32_t>{buffer}], count, dtype); }, 0);
    }
  }

  void observe(ir::ValueId value) {
    step_ = {.op = options_.uses.producer(value), .has_effect = true};
    const Layout layout = layout_of(value);
    const Shape shape = scope_.shape(value);
    const In<Word> data = read<Word>(value, layout);
    emit(
        [=, dtype = natural_dtype(value), strides = layout.strides(shape)](const Frame& f) {
          f.observe(value, {f[data], dtype, shape, strides});
        },
        0);
    finish_step();
  }

  /// Has the value end up in the caller's memory, with no copy if its buffer can simply be that.
  void give_out(ir::ValueId value) {
    const DType dtype = natural_dtype(value);
    const BufferId buffer = find_or_convert(value, dtype, {});
    const Buffer output{.kind = Buffer::Kind::output,
                        .value = value,
                        .bytes = byte_size(dtype, scope_.shape(value).count())};
    if (schedule_.buffers[buffer].kind == Buffer::Kind::temporary) {
      schedule_.buffers[buffer] = output;
    } else {
      add_conversion(value, {buffer, dtype, {}}, {add_buffer(output), dtype, {}});
    }
  }

  BufferId find_or_convert(ir::ValueId value, DType dtype, const Layout& layout) {
    const Shape shape = scope_.shape(value);
    const bool known = !computed_.contains(value);
    require(is_ready(value), "'{}' is read before it is computed", scope_.function()[value].name);
    if (views_.contains(value)) copy_view(value);
    for (const Placement& placement : placements_[value]) {
      if (placement.dtype == dtype && placement.layout.matches(layout, shape)) {
        read_dtypes_[placement.buffer] = dtype;
        return placement.buffer;
      }
    }
    const Placement made{known ? add_known(value, dtype, layout) : add_temporary(value, dtype),
                         dtype, layout};
    if (!known) add_conversion(value, placements_[value].front(), made);
    placements_[value].push_back(made);
    read_dtypes_[made.buffer] = dtype;
    return made.buffer;
  }

  /// Gives a view its first placement, if it has none.
  void copy_view(ir::ValueId value) {
    if (!placements_[value].empty()) return;
    const PlannedView view = views_.at(value);
    const DType dtype = natural_dtype(value);
    const BufferId copy = add_temporary(value, dtype);
    const auto kernel = [=](const Frame& f) {
      if (view.in(f).shape != view.example.shape) throw backend::WrongGuess();
      const MutableTensorView from = view.in(f).in(f.buffers[view.buffer], view.dtype);
      kernels::copy({from.data, from.dtype, from.shape, from.strides},
                    MutableTensorView::row_major(f.buffers[copy], dtype, from.shape), f.pool);
    };
    schedule_.steps.push_back({.op = step_.op,
                               .converts = true,
                               .kernels = {kernel},
                               .reads = {view.buffer, view.latest.id},
                               .writes = {copy}});
    placements_[value] = {{copy, dtype, {}}};
  }

  BufferId add_known(ir::ValueId value, DType dtype, const Layout& layout) {
    const Shape shape = scope_.shape(value);
    const auto& stored = scope_.function()[value].constant;
    if (stored && stored->dtype() == dtype && layout.matches({}, shape)) {
      return share({value}, "in place", [&] { return stored->tensor(); });
    }
    const Shape strides = layout.strides(shape);
    return prepare_buffer({value}, fmt::format("as {} by {}", dtype, strides), [&] {
      const Tensor source = scope_.value(value);
      if (layout.matches({}, shape)) return source.as(dtype);
      Tensor arranged(dtype, layout.stored_shape(shape));
      convert(source.view(), {arranged.mutable_bytes().data(), dtype, shape, strides});
      return arranged;
    });
  }

  void add_conversion(ir::ValueId value, const Placement& from, const Placement& to) {
    const Shape shape = scope_.shape(value);
    const TensorView source{nullptr, from.dtype, shape, from.layout.strides(shape)};
    const MutableTensorView target{nullptr, to.dtype, shape, to.layout.strides(shape)};
    const auto kernel = [source, target, in = from.buffer, out = to.buffer](const Frame& f) {
      kernels::copy({f.buffers[in], source.dtype, source.shape, source.strides},
                    {f.buffers[out], target.dtype, target.shape, target.strides}, f.pool);
    };
    schedule_.steps.push_back({.op = step_.op,
                               .converts = true,
                               .kernels = {kernel},
                               .reads = {from.buffer},
                               .writes = {to.buffer}});
  }

  void place(ir::ValueId value, const Placement& placement) {
    placements_[value] = {placement};
    computed_.insert(value);
    placed_.push_back(value);
  }

  DType natural_dtype(ir::ValueId value) const { return compute_dtype(scope_.type(value).dtype); }
  DType resolve(ir::ValueId value, DType asked) const {
    return asked == kDTypeOf<Word> ? natural_dtype(value) : asked;
  }

  BufferId add_buffer(Buffer buffer) {
    schedule_.buffers.push_back(std::move(buffer));
    return static_cast<BufferId>(schedule_.buffers.size() - 1);
  }
  BufferId add_temporary(ir::ValueId value, DType dtype) {
    const int64_t bytes = byte_size(dtype, scope_.shape(value).count());
    return add_buffer({.kind = Buffer::Kind::temporary, .bytes = bytes});
  }
  BufferId add_held(const std::shared_ptr<const std::byte>& contents) {
    return add_buffer({.kind = Buffer::Kind::held, .contents = contents});
  }

  const ops::Scope& scope_;
  const backend::Subgraph& subgraph_;
  const LoweringOptions& options_;
  PreparedWeights& weights_;
  const std::unordered_set<const ir::Operation*> ops_;
  const std::unordered_set<ir::ValueId> outputs_;
  const std::unordered_set<ir::ValueId> observed_;
  const std::unordered_set<ir::ValueId> guessed_;

  Schedule schedule_;
  std::unordered_set<const ir::Operation*> absorbed_;
  /// The values that are inputs or that a binding has written. All others are known.
  std::unordered_set<ir::ValueId> computed_;
  /// The first of a computed value's placements is the one that was written.
  std::unordered_map<ir::ValueId, std::vector<Placement>> placements_;
  std::unordered_map<BufferId, DType> read_dtypes_;
  /// States too. A view has placements only once it has been copied.
  std::unordered_map<ir::ValueId, PlannedView> views_;
  std::unordered_map<BufferId, std::vector<ir::ValueId>> views_of_buffer_;

  // What the current binding has done so far.
  Step step_;
  std::vector<ir::ValueId> placed_;
  std::vector<ir::ValueId> to_narrow_;
  std::vector<ir::ValueId> followed_;
};

}  // namespace

std::string instruction_set() {
  const int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
  const std::string best = hwy::TargetName(targets & -targets);  // The lowest bit is the best.
  return has_dot_product_instructions() ? best + "+DOT" : best;
}

Schedule lower(const ops::Scope& scope, const backend::Subgraph& subgraph,
               const LoweringOptions& options, PreparedWeights& weights) {
  return Lowerer(scope, subgraph, options, weights).run();
}

}  // namespace russet::cpu
