#pragma once

#include <map>
#include <set>

#include "backend/compiler.h"
#include "gpu/links.h"
#include "gpu/pipeline_cache.h"
#include "gpu/views.h"
#include "gpu/weights.h"

namespace russet::gpu {

/// What all the plans of one function have in common.
struct Context {
  Device& device;
  const ir::UseDef& uses;
  Precision precision;
  Weights weights;
  PipelineCache pipelines;
};

/// Turns ops into a schedule. Each op's binding reads its inputs as views, and either places its
/// result as another view or finishes a step.
class Lowering {
 public:
  /// `store` takes the constants that serve this plan alone.
  Lowering(Context& context, const ops::Scope& scope, const backend::Subgraph& subgraph,
           ConstantStore& store);

  Schedule run() &&;

  const Context& context() const { return context_; }

  /// A moving view is copied, and must then have the example's shape.
  View read(ir::ValueId id);
  /// Like read(), for the step's kW. A compressed weight stays so, and is row-major.
  View read_weight(ir::ValueId id, Step& step);
  /// As Weights::bands_of().
  std::vector<View> read_bands(ir::ValueId id);
  View hold(const Tensor& contents);
  /// Row-major, with no contents yet.
  View temporary(const Shape& shape);
  /// The view itself if it lies so, and else a copy.
  View row_major(const View& view);
  View reshape(const View& view, const Shape& shape);
  void place(ir::ValueId id, const View& view) { views_[id] = view; }

  bool is_moving(ir::ValueId id) const;
  /// These two say that the op looks at the view, or the integers, of each run.
  MovingView follow(ir::ValueId id);
  OfRun<Shape> follow_integers(const ops::Call& call, std::string_view parameter);
  void place(ir::ValueId id, const MovingView& view) { moving_.emplace(id, view); }

  void add_step(Step step, const View& result, const Links& links = {});
  /// `offset`, if set, takes the place of that of `to`.
  void copy(const View& from, const View& to, const OfRun<int64_t>& offset = {});
  /// Adds a step that makes `result`. Its epilogue is `links`, and as many of the element-wise ops
  /// that follow as fit.
  void finish(Step step, ir::ValueId result, Links links = {});
  /// A step that takes each element of a view through its epilogue.
  static Step map_of(const View& view);
  /// Lets a step report an index that is not below `size`.
  void check_indices(Step& step, int64_t size);

  /// The `write_state` that alone takes the result of an update of that state's contents, or null.
  const ir::Operation* write_back_of(const ops::Call& update);
  void absorb(const ir::Operation& op) { pending_.erase(&op); }
  /// Writes to `part`, which is a view of the state, and lies at `offset` if that is set.
  void write_state(ir::ValueId state, const View& part, const View& contents,
                   const OfRun<int64_t>& offset = {});

  /// For steps that are not made from ops.
  Schedule& schedule() { return schedule_; }

 private:
  RegionId add_region(Region::Home home, int64_t bytes);
  View view_of(const Weight& weight, const Shape& shape);
  /// An input is sent only if it is read.
  void take_in(ir::ValueId id);
  View settle(const MovingView& view);
  /// Has each run check whatever the op's binding took from the example.
  void check_guesses(const ir::Operation& op);
  void send_to_host(ir::ValueId id);
  Transfer download(ir::ValueId id, const View& view);
  const ir::Operation* sole_consumer(ir::ValueId id) const;
  bool can_append(const Links& links, const Links& more) const;
  bool rounds(ir::ValueId id) const;

  Context& context_;
  const ops::Scope& scope_;
  const backend::Subgraph& subgraph_;
  ConstantStore& store_;
  Schedule schedule_;
  std::map<ir::ValueId, View> views_;
  std::map<ir::ValueId, MovingView> moving_;
  /// The inputs that have not been taken in yet.
  std::set<ir::ValueId> inputs_;
  /// By the op that is being lowered.
  std::set<ir::ValueId> followed_;
  /// The ops that are neither lowered nor absorbed yet.
  std::set<const ir::Operation*> pending_;
  /// The outputs and the observed values that have not been sent to the host yet.
  std::set<ir::ValueId> outputs_;
  std::set<ir::ValueId> observed_;
  const ir::Operation* op_ = nullptr;
};

}  // namespace russet::gpu
