#include "language/sequence.h"

#include <algorithm>

#include "base/fail.h"

namespace russet::language {
namespace {

/// Enough tokens for products to run at full speed, and few enough to keep temporaries small.
constexpr int64_t kBlockSize = 256;
constexpr int64_t kLogitRows = 64;
/// A batch costs about as much as this share of its tokens do one at a time.
constexpr int64_t kLeastShareOfBatch = 8;

/// A whole number of the largest batch that a stage is fixed to.
int64_t block_size_of(const Model& model) {
  int64_t batch = 1;
  for (const Stage& stage : model.stages()) {
    for (const Stage::Use& use : stage.uses) {
      const Sizes& lengths = use.form->lengths();
      if (stage.attends && lengths.is_fixed()) batch = std::max(batch, lengths.largest());
    }
  }
  return std::max(batch, kBlockSize / batch * batch);
}

/// Takes the first `count` rows off `rows`.
Rows take_rows(Rows& rows, int64_t count, int64_t width) {
  const Rows taken{rows.position, count, rows.tokens, rows.hidden};
  rows.position += count;
  rows.count -= count;
  if (rows.tokens != nullptr) rows.tokens += count;
  if (rows.hidden != nullptr) rows.hidden += count * width;
  return taken;
}

}  // namespace

Sequence::Sequence(const Model& model)
    : model_(model),
      trunk_(model.stages().size()),
      block_size_(block_size_of(model)),
      results_(trunk_) {
  if (trunk_ > 1 && !model.stages().back().attends) --trunk_;
  for (const Stage& stage : model.stages()) {
    states_.resize(std::max(states_.size(), stage.states + 1));
    runtime::States& states = states_[stage.states];
    for (const Stage::Use& use : stage.uses) {
      const runtime::Session& session = use.form->session();
      for (const FeatureDescription& state : session.interface().states) {
        if (!states.tensors().contains(state.name))
          states.edit().merge(session.make_states().edit());
      }
    }
  }
}

void Sequence::reset() {
  for (runtime::States& states : states_) states.fill_with_zeros();
  pending_.clear();
  next_pending_ = fed_ = first_wanted_ = 0;
  hidden_ = logits_ = {};
}

void Sequence::append(std::span<const int32_t> tokens, int64_t wanted) {
  if (length() + std::ssize(tokens) > model_.context()) {
    throw Error(ErrorCode::bad_data,
                fmt::format("{} tokens do not fit in the model's context of {}",
                            length() + std::ssize(tokens), model_.context()),
                {.file = model_.path()});
  }
  for (const int32_t token : tokens) {
    if (token >= 0 && token < model_.vocabulary()) continue;
    throw Error(ErrorCode::bad_data,
                fmt::format("the token id {} is outside the model's vocabulary of {}", token,
                            model_.vocabulary()),
                {.file = model_.path()});
  }
  if (model_.has_states()) {
    pending_.erase(pending_.begin(), pending_.begin() + next_pending_);
    next_pending_ = 0;
  }
  pending_.insert(pending_.end(), tokens.begin(), tokens.end());
  first_wanted_ = length() - wanted;
}

std::span<const float> Sequence::next_logits(const runtime::RunContext& context) {
  if (logits_.count == 0) {
    while (hidden_.count == 0) run_block(context);
    const int64_t width = model_.stages()[trunk_ - 1].width();
    logits_ = take_rows(hidden_, std::min(hidden_.count, kLogitRows), width);
    if (trunk_ < model_.stages().size()) logits_ = run_stage(trunk_, logits_, 0, context);
  }
  const int64_t vocabulary = model_.vocabulary();
  return {take_rows(logits_, 1, vocabulary).hidden, static_cast<size_t>(vocabulary)};
}

void Sequence::run_block(const runtime::RunContext& context) {
  const std::vector<Stage>& stages = model_.stages();
  int64_t count = std::ssize(pending_) - next_pending_;
  require_argument(count > 0, "no more logits were asked for");
  const int64_t first_wanted = std::max(first_wanted_, fed_);
  Rows rows;
  if (model_.has_states()) {
    count = std::min(count, block_size_);
    rows = {fed_, count, pending_.data() + next_pending_};
  } else {
    if (stages[trunk_ - 1].uses[0].form->gives() == Form::Gives::last) {
      count = std::min(count, first_wanted + 1 - fed_);
    }
    rows = {0, fed_ + count, pending_.data()};
  }
  for (size_t i = 0; i < trunk_; ++i) {
    const bool feeds_attention = std::any_of(stages.begin() + static_cast<ptrdiff_t>(i) + 1,
                                             stages.end(), std::mem_fn(&Stage::attends));
    const int64_t unwanted = std::min(first_wanted - rows.position, rows.count);
    rows = run_stage(i, rows, feeds_attention ? 0 : unwanted, context);
  }
  hidden_ = rows;
  fed_ += count;
  next_pending_ += count;
}

/// Returns the results of all but the first `skipped` rows.
Rows Sequence::run_stage(size_t index, const Rows& rows, int64_t skipped,
                         runtime::RunContext context) {
  const Stage& stage = model_.stages()[index];
  const int64_t input_width = stage.uses[0].form->input_width();
  const int64_t first_wanted = rows.position + skipped;
  context.states = &states_[stage.states];
  std::vector<float>& results = results_[index];
  // The position of the first row of `results`.
  std::optional<int64_t> origin;

  Rows left = rows;
  if (!stage.attends) take_rows(left, skipped, input_width);
  while (left.count > 0) {
    const Step step = choose_step(stage, left.position, left.count,
                                  std::max<int64_t>(first_wanted - left.position, 0));
    const Rows taken = take_rows(left, step.count, input_width);
    float* result = nullptr;
    if (left.position > first_wanted) {
      const bool gives_all = step.form->gives() == Form::Gives::all;
      const int64_t first = gives_all ? taken.position : left.position - 1;
      origin = origin.value_or(first);
      const size_t needed = (first - *origin + (gives_all ? step.length : 1)) * stage.width();
      if (results.size() < needed) results.resize(needed);
      result = results.data() + (first - *origin) * stage.width();
    }
    step.form->run(taken, step.length, result, scratch_, context);
  }
  if (!origin) return {first_wanted};
  return {first_wanted, rows.count - skipped, nullptr,
          results.data() + (first_wanted - *origin) * stage.width()};
}

/// The run that takes the most of `count` rows, of which the first `skipped` need give no result.
Sequence::Step Sequence::choose_step(const Stage& stage, int64_t position, int64_t count,
                                     int64_t skipped) const {
  // Without states, attention must see all the rows at once.
  const int64_t fewest = stage.attends && !model_.has_states() ? count : 1;
  Step best;
  Step wasteful;
  for (const auto& [form, begin, end] : stage.uses) {
    int64_t most = std::min(count, end - position);
    if (form->gives() == Form::Gives::none) most = std::min(most, skipped);
    if (form->gives() == Form::Gives::last) most = std::min(most, skipped + 1);
    if (position < begin || most < fewest) continue;

    const int64_t exact = form->lengths().at_most(most);
    if (exact >= fewest && exact > best.count) best = {form, exact, exact};
    const int64_t length = form->lengths().at_least(most);
    const bool can_pad = length > most && form->gives() != Form::Gives::last &&
                         position + length <= std::min(end, form->most_keys()) &&
                         (!form->has_states() || form->overwrites_padding());
    if (!can_pad) continue;
    wasteful = {form, most, length};
    // Observers would take padding for text.
    if (!model_.is_watched() && most * kLeastShareOfBatch >= length && most > best.count) {
      best = wasteful;
    }
  }
  if (best.form == nullptr && wasteful.form == nullptr) {
    throw Error(
        ErrorCode::unsupported,
        fmt::format("its shapes allow no run of {} tokens from the position {}", count, position),
        {.file = stage.uses[0].form->path()});
  }
  return best.form != nullptr ? best : wasteful;
}

}  // namespace russet::language
