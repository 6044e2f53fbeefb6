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
#include "ops/inputs.h"

namespace russet::gpu {
namespace {

using Home = Region::Home;

size_t count_operands(const Links& links) {
  size_t count = 0;
  for (const Link& link : links) count += link.operands.size();
  return count;
}

}  // namespace

Lowering::Lowering(Context& context, const ops::Scope& scope, const backend::Subgraph& subgraph,
                   ConstantStore& store)
    : context_(context),
      scope_(scope),
      subgraph_(subgraph),
      store_(store),
      inputs_(subgraph.inputs.begin(), subgraph.inputs.end()),
      pending_(subgraph.ops.begin(), subgraph.ops.end()),
      outputs_(subgraph.outputs.begin(), subgraph.outputs.end()),
      observed_(subgraph.observed.begin(), subgraph.observed.end()) {}

Schedule Lowering::run() && {
  for (const ir::Operation* op : subgraph_.ops) {
    if (subgraph_.progress != nullptr) report_progress(*subgraph_.progress, {"planning"});
    op_ = op;
    if (pending_.erase(op) > 0) {
      at_place({.op = ir::describe(scope_.function(), *op)},
               [&] { bind_op(ops::Call(scope_, *op), *this); });
    }
    if (!subgraph_.guessed.empty() || !subgraph_.loose_inputs.empty()) check_guesses(*op);
    for (const ir::ValueId id : op->outputs) send_to_host(id);
  }
  return std::move(schedule_);
}

RegionId Lowering::add_region(Home home, int64_t bytes) {
  return schedule_.add_region(context_.device, home, bytes);
}

View Lowering::view_of(const Weight& weight, const Shape& shape) {
  return {schedule_.add_region(weight.elements), weight.storage, shape, shape.strides()};
}

void Lowering::take_in(ir::ValueId id) {
  if (inputs_.erase(id) == 0) return;
  const auto [declared, shape] = scope_.type(id);
  if (scope_.function()[id].type.kind == ir::TypeKind::state) {
    const DType dtype = backend::state_dtype(declared, context_.precision);
    const RegionId region = add_region(Home::lent, byte_size(dtype, shape.count()));
    schedule_.states.push_back({id, region, dtype, shape});
    return place(id, View{region, dtype == DType::fp16 ? kHalves : kWords, shape, shape.strides()});
  }
  // A mask gets room to grow, so that a sequence needs few plans.
  constexpr int64_t kLeastKeys = 1024;
  const bool is_loose = std::ranges::count(subgraph_.loose_inputs, id) > 0;
  const int64_t room =
      !is_loose ? shape.count()
                : std::min(shape.count() / shape.back() * std::max(2 * shape.back(), kLeastKeys),
                           most_elements(context_.device, 32));
  const auto [sent, region] = schedule_.add_upload(context_.device, byte_size(DType::fp32, room));
  schedule_.inputs.push_back({id, sent, backend::compute_dtype(declared), shape});
  if (!is_loose) return place(id, View{region, kWords, shape, shape.strides()});
  const OfRun<ops::StridedView> latest = [id, room](backend::Arguments arguments) {
    const Shape& given = arguments(id).shape;
    if (given.count() == 0 || given.count() > room) throw backend::WrongGuess();
    return ops::StridedView(given);
  };
  schedule_.guesses.emplace_back(latest);
  place(id, MovingView{region, kWords, ops::StridedView(shape), latest});
}

bool Lowering::is_moving(ir::ValueId id) const {
  return moving_.contains(id) ||
         (inputs_.contains(id) && std::ranges::count(subgraph_.loose_inputs, id) > 0);
}

MovingView Lowering::follow(ir::ValueId id) {
  take_in(id);
  followed_.insert(id);
  const auto found = moving_.find(id);
  return found != moving_.end() ? found->second : MovingView::of(read(id));
}

OfRun<Shape> Lowering::follow_integers(const ops::Call& call, std::string_view parameter) {
  const ir::ValueId id = call.input(parameter);
  followed_.insert(id);
  return [id, is_known = scope_.is_known(id),
          example = Shape(call.integers(parameter))](backend::Arguments arguments) {
    Shape list = example;
    for (int i = 0; i < list.rank() && !is_known; ++i)
      list[i] = static_cast<const int32_t*>(arguments(id).data)[i];
    return list;
  };
}

View Lowering::settle(const MovingView& view) {
  const View from = view.at(view.example);
  Step step = map_of(from);
  step.follow = [view](Parameters& p, backend::Arguments arguments) {
    const ops::StridedView place = view.latest(arguments);
    if (place.shape != view.example.shape) throw backend::WrongGuess();
    const View latest = view.at(place);
    describe(p.outer, {{&latest, &p.outers[kX]}});
  };
  const View made = temporary(view.example.shape);
  add_step(step, made);
  return made;
}

void Lowering::check_guesses(const ir::Operation& op) {
  ops::for_each_input(scope_.function(), op, [&](ir::ValueId id, const ops::Parameter& parameter) {
    if (followed_.contains(id) || scope_.is_known(id)) return;
    if (is_moving(id)) read(id);
    if (!parameter.needed_to_plan()) return;
    schedule_.guesses.emplace_back([id, example = scope_.value(id)](backend::Arguments arguments) {
      const std::span<const std::byte> bytes = example.bytes();
      if (!std::equal(bytes.begin(), bytes.end(),
                      static_cast<const std::byte*>(arguments(id).data)))
        throw backend::WrongGuess();
    });
  });
  followed_.clear();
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
  take_in(id);
  if (const auto found = views_.find(id); found != views_.end()) return found->second;
  if (const auto found = moving_.find(id); found != moving_.end())
    return views_[id] = settle(found->second);
  if (!scope_.is_constant(id)) return views_[id] = hold(scope_.value(id));
  return views_[id] = view_of(context_.weights.of(scope_, id, false), scope_.shape(id));
}

View Lowering::read_weight(ir::ValueId id, Step& step) {
  if (!scope_.is_constant(id)) return read(id);
  const Weight& weight = context_.weights.of(scope_, id, true);
  step.parameters.coding = weight.coding;
  if (weight.storage == kCodes) step.inputs[kExtra] = schedule_.add_region(weight.tables);
  return view_of(weight, scope_.shape(id));
}

std::vector<View> Lowering::read_bands(ir::ValueId id) {
  std::vector<View> bands;
  if (!scope_.is_constant(id)) return bands;
  for (const auto& [rows, weight] : context_.weights.bands_of(scope_, id))
    bands.push_back(view_of(weight, {rows, scope_.shape(id)[1]}));
  return bands;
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

void Lowering::copy(const View& from, const View& to, const OfRun<int64_t>& offset) {
  Step step = map_of(from);
  if (offset) {
    step.follow = [offset](Parameters& p, backend::Arguments arguments) {
      p.epilogue.result.offset = static_cast<int>(offset(arguments));
    };
  }
  add_step(step, to);
}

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
    return id == nullptr || views_.contains(*id) || inputs_.contains(*id) || scope_.is_known(*id);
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
  add_step(std::move(step), made, links);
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

void Lowering::write_state(ir::ValueId state, const View& part, const View& contents,
                           const OfRun<int64_t>& offset) {
  const auto detached = [&](const View& view) {
    const View made = temporary(view.shape);
    copy(view, made);
    return made;
  };
  const View written = contents.region == part.region ? detached(contents) : contents;
  const auto is_pending = [&](const ir::Operation* op) { return pending_.contains(op); };
  const auto is_awaited = [&](ir::ValueId id) {
    return id != state && std::ranges::any_of(context_.uses.consumers(id), is_pending);
  };
  for (auto& [id, view] : views_) {
    if (view.region == part.region && is_awaited(id)) view = detached(view);
  }
  std::erase_if(moving_, [&](const auto& each) {
    if (each.second.region != part.region) return false;
    if (is_awaited(each.first)) read(each.first);
    return true;
  });
  copy(written, part, offset);
  const DType stored = backend::state_dtype(scope_.type(state).dtype, context_.precision);
  const OfRun<int64_t> fixed = [at = part.offset](backend::Arguments) { return at; };
  schedule_.state_writes.push_back(
      {download(state, written), stored, offset ? offset : fixed, part.strides});
}

}  // namespace russet::gpu
