#include "gpu/lowering.h"

#include <algorithm>
#include <bit>

#include "backend/backend.h"
#include "base/arithmetic.h"
#include "base/convert.h"
#include "base/fail.h"
#include "base/report_progress.h"
#include "gpu/bindings.h"
#include "gpu/summaries.h"

namespace russet::gpu {
namespace {

using Home = Region::Home;

size_t count_operands(const Links& links) {
  size_t count = 0;
  for (const Link& link : links) count += link.operands.size();
  return count;
}

}  // namespace

void bind(Step& step, int input, const View& view) {
  step.inputs[input] = view.region;
  step.constants.input_storages |= view.storage << 2 * input;
}

void for_threads(Step& step, int64_t count) {
  step.parameters.count = static_cast<int>(count);
  step.workgroups = ceil_div(count, kThreads);
}

void for_workgroups(Step& step, int64_t count) {
  step.parameters.count = static_cast<int>(count);
  step.workgroups = count;
}

Lowering::Lowering(Context& context, const ops::Scope& scope, const backend::Subgraph& subgraph,
                   ConstantStore& store)
    : context_(context),
      scope_(scope),
      subgraph_(subgraph),
      store_(store),
      pending_(subgraph.ops.begin(), subgraph.ops.end()),
      outputs_(subgraph.outputs.begin(), subgraph.outputs.end()),
      observed_(subgraph.observed.begin(), subgraph.observed.end()) {}

Schedule Lowering::run() && {
  for (const ir::ValueId id : subgraph_.inputs) add_input(id);
  for (const ir::Operation* op : subgraph_.ops) {
    if (subgraph_.progress != nullptr) report_progress(*subgraph_.progress, {"planning"});
    op_ = op;
    if (pending_.erase(op) > 0) {
      at_place({.op = ir::describe(scope_.function(), *op)},
               [&] { bind_op(ops::Call(scope_, *op), *this); });
    }
    for (const ir::ValueId id : op->outputs) send_to_host(id);
  }
  return std::move(schedule_);
}

RegionId Lowering::add_region(Home home, int64_t bytes) {
  Region& region = schedule_.regions.emplace_back(Region{home, aligned(context_.device, bytes)});
  if (home == Home::exchange)
    region.offset =
        std::exchange(schedule_.exchange_bytes, schedule_.exchange_bytes + region.bytes);
  return schedule_.regions.size() - 1;
}

RegionId Lowering::add_region(const Stored& stored) {
  schedule_.regions.push_back({Home::constant, stored.bytes, stored.offset, stored.buffer});
  return schedule_.regions.size() - 1;
}

View Lowering::view_of(const Weight& weight, const Shape& shape) {
  return {add_region(weight.elements), weight.storage, shape, shape.strides()};
}

void Lowering::add_input(ir::ValueId id) {
  const auto [declared, shape] = scope_.type(id);
  const bool is_state = scope_.function()[id].type.kind == ir::TypeKind::state;
  const DType dtype = is_state ? backend::state_dtype(declared, context_.precision)
                               : backend::compute_dtype(declared);
  const int64_t bytes = byte_size(dtype, shape.count());
  Step upload{.inputs = {add_region(Home::exchange, bytes)},
              .result = add_region(Home::arena, bytes)};
  schedule_.inputs.push_back({id, upload.inputs[kX].value(), dtype, shape});
  place(id, {upload.result, dtype == DType::fp16 ? kHalves : kWords, shape, shape.strides()});
  schedule_.steps.push_back(upload);
}

void Lowering::send_to_host(ir::ValueId id) {
  const auto request = subgraph_.summaries.find(id);
  if (request != subgraph_.summaries.end()) {
    if (const std::optional<View> summary = summarize(read(id), request->second, *this)) {
      schedule_.summaries.push_back(
          {id, download(id, *summary).region, scope_.shape(id), request->second});
      observed_.erase(id);
    }
  }
  if (!outputs_.contains(id) && !observed_.contains(id)) return;
  const Transfer sent = download(id, read(id));
  if (outputs_.erase(id) > 0) schedule_.outputs.push_back(sent);
  if (observed_.erase(id) > 0) schedule_.observed.push_back(sent);
}

Transfer Lowering::download(ir::ValueId id, const View& view) {
  const View sent{add_region(Home::exchange, byte_size(DType::fp32, view.shape.count())), kWords,
                  view.shape, view.shape.strides()};
  copy(view, sent);
  schedule_.steps.back().op = nullptr;
  return {id, sent.region, backend::compute_dtype(scope_.type(id).dtype), view.shape};
}

View Lowering::read(ir::ValueId id) {
  if (const auto found = views_.find(id); found != views_.end()) return found->second;
  if (!scope_.is_constant(id)) return views_[id] = hold(scope_.value(id));
  return views_[id] = view_of(context_.weights.of(scope_, id, false), scope_.shape(id));
}

View Lowering::read_weight(ir::ValueId id, Step& step) {
  if (!scope_.is_constant(id)) return read(id);
  const Weight& weight = context_.weights.of(scope_, id, true);
  step.parameters.coding = weight.coding;
  if (weight.storage == kCodes) step.inputs[kExtra] = add_region(weight.tables);
  return view_of(weight, scope_.shape(id));
}

View Lowering::hold(const Tensor& contents) {
  return view_of(upload(contents, store_), contents.shape());
}

View Lowering::temporary(const Shape& shape) {
  return {add_region(Home::arena, byte_size(DType::fp32, shape.count())), kWords, shape,
          shape.strides()};
}

View Lowering::row_major(const View& view) {
  if (is_row_major(view))
    return {view.region, view.storage, view.shape, view.shape.strides(), view.offset};
  const View made = temporary(view.shape);
  copy(view, made);
  return made;
}

View Lowering::reshape(const View& view, const Shape& shape) {
  if (const std::optional<View> same = reshaped(view, shape)) return *same;
  return reshaped(row_major(view), shape).value();
}

Step Lowering::map_of(const View& view) {
  Step step{.shader = Shader::map};
  bind(step, kX, view);
  describe(step.parameters.outer, {{&view, &step.parameters.outers[kX]}});
  for_threads(step, view.shape.count());
  return step;
}

void Lowering::copy(const View& from, const View& to) { add_step(map_of(from), to); }

void Lowering::add_step(Step step, const View& result, const Links& links) {
  Epilogue& epilogue = step.parameters.epilogue;
  std::vector<View> operands;
  for (size_t i = 0; i < links.size(); ++i) {
    const Link& link = links[i];
    step.constants.steps.at(i) = link.function;
    if (!link.operands.empty())
      step.constants.steps[i] += kOperandUnit * static_cast<int>(operands.size() + 1);
    epilogue.alphas[i] = std::bit_cast<int>(link.alpha);
    epilogue.betas[i] = std::bit_cast<int>(link.beta);
    for (const auto& [source, shape] : link.operands) {
      const auto* id = std::get_if<ir::ValueId>(&source);
      const View view = id != nullptr ? read(*id) : hold(std::get<Tensor>(source));
      bind(step, kFirstOperand + static_cast<int>(operands.size()), view);
      operands.push_back(broadcast(shape ? reshaped(view, *shape).value() : view, result.shape));
    }
  }
  const auto operand = [&](size_t i) {
    return std::pair(i < operands.size() ? &operands[i] : nullptr, &epilogue.operands[i]);
  };
  static_assert(kMaxOperands == 3);
  describe(epilogue.grid, {{&result, &epilogue.result}, operand(0), operand(1), operand(2)});
  step.op = op_;
  step.result = result.region;
  step.constants.result_storage = result.storage;
  schedule_.steps.push_back(step);
}

const ir::Operation* Lowering::sole_consumer(ir::ValueId id) const {
  const auto consumers = context_.uses.consumers(id);
  const bool is_private =
      consumers.size() == 1 && !outputs_.contains(id) && !observed_.contains(id);
  return is_private && pending_.contains(consumers[0]) ? consumers[0] : nullptr;
}

bool Lowering::rounds(ir::ValueId id) const {
  return context_.precision != Precision::fp32 && scope_.type(id).dtype == DType::fp16;
}

bool Lowering::can_append(const Links& links, const Links& more) const {
  const auto is_at_hand = [&](const Operand& operand) {
    const auto* id = std::get_if<ir::ValueId>(&operand.source);
    return id == nullptr || views_.contains(*id) || scope_.is_known(*id);
  };
  // A rounding may come between the two, and another at the end.
  return links.size() + more.size() + 2 <= kMaxSteps &&
         count_operands(links) + count_operands(more) <= kMaxOperands &&
         std::ranges::all_of(more, [&](const Link& link) {
           return std::ranges::all_of(link.operands, is_at_hand);
         });
}

void Lowering::finish(Step step, ir::ValueId result, Links links) {
  const Shape shape = scope_.shape(result);
  while (const ir::Operation* next =
             context_.precision == Precision::strict ? nullptr : sole_consumer(result)) {
    const ops::Call call(scope_, *next);
    const std::optional<Links> more = links_of(call, result);
    if (!more || call.output_shape() != shape || !can_append(links, *more)) break;
    // A chain rounds once, but not past a change of type.
    const bool was_cast = links.empty() && op_->type == "cast";
    if (rounds(result) && (was_cast || !rounds(call.output()))) links.push_back({kRoundToHalf});
    links.insert(links.end(), more->begin(), more->end());
    absorb(*next);
    result = call.output();
  }
  if (rounds(result)) links.push_back({kRoundToHalf});
  const View made = temporary(shape);
  add_step(step, made, links);
  place(result, made);
}

void Lowering::check_indices(Step& step, int64_t size) {
  step.fault = add_region(Home::exchange, 2 * sizeof(int32_t));
  schedule_.checks.push_back({op_, *step.fault, size});
}

const ir::Operation* Lowering::write_back_of(const ops::Call& update) {
  const ir::Operation* reader = context_.uses.producer(update.input("x"));
  const ir::Operation* writer = sole_consumer(update.output());
  if (reader == nullptr || writer == nullptr || reader->type != "read_state" ||
      writer->type != "write_state")
    return nullptr;
  const ir::ValueId state = writer->input("input");
  // Nothing may use the state between the two, or have written it since it was read.
  const auto next = std::ranges::find(subgraph_.ops, &update.op()) + 1;
  const bool is_current =
      reader->input("input") == state && read(update.input("x")).region == read(state).region;
  return is_current && *next == writer ? writer : nullptr;
}

void Lowering::write_state(ir::ValueId state, const View& part, const View& contents) {
  const auto detached = [&](const View& view) {
    const View made = temporary(view.shape);
    copy(view, made);
    return made;
  };
  const View written = contents.region == part.region ? detached(contents) : contents;
  const auto is_pending = [&](const ir::Operation* op) { return pending_.contains(op); };
  for (auto& [id, view] : views_) {
    const bool sees_state = id != state && view.region == part.region;
    if (sees_state && std::ranges::any_of(context_.uses.consumers(id), is_pending))
      view = detached(view);
  }
  copy(written, part);
  const DType stored = backend::state_dtype(scope_.type(state).dtype, context_.precision);
  schedule_.state_writes.push_back({download(state, written), stored, part.offset, part.strides});
}

}  // namespace russet::gpu
