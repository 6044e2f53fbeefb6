#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "language/generator.h"
#include "optimize/fitting/calibration_data.h"
#include "runtime/function_runner.h"
#include "tasks/likelihood.h"
#include "tasks/text_comparison.h"

namespace russet::optimize {
namespace {

using language::Form;

constexpr int64_t kUsualTokens = 32768;
constexpr int64_t kTokensHeldOut = 2048;
constexpr int64_t kFewTokens = 4096;
constexpr size_t kTokensForDistance = 256;

/// The rows of one window that a stage gave, in each model: [tokens, width].
struct HiddenStates {
  Tensor exact;
  Tensor compressed;
};

/// Takes windows through one stage of a language model.
class StageFeeder {
 public:
  StageFeeder(const language::Model& model, const language::Stage& stage,
              const LayerwiseFitter& fitter)
      : is_last_(&stage == &model.stages().back()),
        use_(choose_use(stage, is_last_)),
        form_(*use_.form),
        end_(stage.attends ? std::min(use_.end, model.context()) : use_.end),
        fitter_(fitter) {}

  /// `hidden` is empty before the first stage. A window loses the tokens at its end that the
  /// stage's widest form cannot reach.
  void feed(std::span<std::span<const int32_t>> windows, std::vector<HiddenStates>& hidden) {
    hidden.resize(windows.size());
    for (size_t i = 0; i < windows.size(); ++i) {
      windows[i] = windows[i].first(add_runs(windows[i], std::exchange(hidden[i], {})));
    }
    at_place({.file = form_.path()}, [&] { fitter_.fit(form_.function(), runs_, !is_last_); });
    if (is_last_ || fitter_.is_done()) return;
    size_t next = 0;
    for (size_t i = 0; i < windows.size(); ++i) {
      const size_t first = next++;
      while (next < runs_.size() && !runs_[next].starts_sequence) ++next;
      const auto runs = std::span(runs_).subspan(first, next - first);
      hidden[i].exact = take_rows(runs, &PausedRun::exact, std::ssize(windows[i]));
      if (fitter_.propagates()) {
        hidden[i].compressed = take_rows(runs, &PausedRun::compressed, std::ssize(windows[i]));
      }
    }
  }

 private:
  /// The one that takes the most positions from the start, and gives all that is needed of them.
  static const language::Stage::Use& choose_use(const language::Stage& stage, bool is_last) {
    const language::Stage::Use* best = stage.uses.data();
    for (const language::Stage::Use& use : stage.uses) {
      if (use.begin == 0 && use.form->gives() == Form::Gives::all &&
          use.form->lengths().largest() > best->form->lengths().largest()) {
        best = &use;
      }
    }
    if (!is_last && best->form->gives() != Form::Gives::all) {
      throw Error(
          ErrorCode::unsupported,
          "it gives the hidden states of only its last token, which is too few to calibrate on",
          {.file = best->form->path()});
    }
    return *best;
  }

  /// Returns how many of the tokens the runs take.
  int64_t add_runs(std::span<const int32_t> tokens, HiddenStates hidden) {
    for (Tensor* rows : {&hidden.exact, &hidden.compressed}) *rows = rows->as(DType::fp32);
    const language::Sizes& lengths = form_.lengths();
    int64_t position = 0;
    while (position < std::ssize(tokens)) {
      const int64_t left = std::ssize(tokens) - position;
      // Only the last run is padded, so the results' rows follow on from each other.
      const int64_t length =
          lengths.at_least(left) > 0 ? lengths.at_least(left) : lengths.largest();
      if (position > 0 && position + length > end_) break;
      const int64_t count = std::min(left, length);
      const auto inputs_from = [&](const Tensor& rows) {
        const float* first = rows.values<float>().data() + position * form_.input_width();
        return inputs_of({position, count, tokens.data() + position, first}, length);
      };
      PausedRun& run = runs_.emplace_back(PausedRun{position == 0, inputs_from(hidden.exact)});
      if (fitter_.propagates()) {
        // The first input is the tokens or the hidden states. The models share the others.
        run.compressed = run.exact;
        const ir::ValueId first = value_named(scratch_.inputs[0].name);
        run.compressed[first] = inputs_from(hidden.compressed).at(first);
      }
      position += count;
    }
    return position;
  }

  ir::ValueId value_named(std::string_view name) const {
    const ir::Function& function = form_.function();
    return *std::ranges::find(function.body.inputs, name,
                              [&](ir::ValueId id) { return std::string_view(function[id].name); });
  }

  Activations inputs_of(const language::Rows& rows, int64_t length) {
    form_.make_inputs(rows, length, scratch_);
    const ir::Function& function = form_.function();
    Activations inputs;
    for (const InputBuffer& input : scratch_.inputs) {
      const ir::ValueId id = value_named(input.name);
      const ir::Type& type = function[id].type;
      inputs[id] = runtime::keep_value(input.view, type.dtype, fitter_.session());
      if (type.ranked && type.shape.rank() == 0) inputs[id] = inputs[id].reshaped({});
    }
    for (const ir::ValueId id : function.body.inputs) {
      if (inputs.contains(id) || function[id].type.kind == ir::TypeKind::state) continue;
      throw Error(
          ErrorCode::unsupported,
          fmt::format("the optional input '{}' needs a role for calibration", function[id].name),
          {.file = form_.path()});
    }
    return inputs;
  }

  Tensor take_rows(std::span<PausedRun> runs, Activations PausedRun::*model, int64_t count) const {
    const ir::Function& function = form_.function();
    const ir::ValueId output =
        *std::ranges::find(function.body.outputs, form_.outputs()[0],
                           [&](ir::ValueId id) { return function[id].name; });
    Tensor rows((runs[0].*model).at(output).dtype(), {count, form_.width()});
    std::span<std::byte> room = rows.mutable_bytes();
    for (PausedRun& run : runs) {
      const Activations values = std::exchange(run.*model, {});
      const size_t size = std::min(room.size(), values.at(output).bytes().size());
      std::ranges::copy(values.at(output).bytes().first(size), room.begin());
      room = room.subspan(size);
    }
    return rows;
  }

  bool is_last_;
  const language::Stage::Use& use_;
  const Form& form_;
  /// No run, with its padding, goes past this position.
  int64_t end_;
  const LayerwiseFitter& fitter_;
  language::Scratch scratch_;
  std::vector<PausedRun> runs_;
};

Text without_limit(Text text) {
  require_argument(text.max_samples >= 0, "the most windows must be 0 or more, not {}",
                   text.max_samples);
  text.max_samples = 0;
  return text;
}

class TextData final : public CalibrationData {
 public:
  TextData(const language::Parts& parts, const Text& text, const runtime::SessionOptions& session,
           const ProgressCallback& progress)
      : parts_(parts), session_(session), progress_(progress), model_(parts, session) {
    const language::Windows all(without_limit(text), parts.layout, {&model_});
    window_ = all.size();
    const int64_t wanted =
        text.max_samples > 0 ? text.max_samples : ceil_div(kUsualTokens, window_);
    const int64_t spare = ceil_div(kTokensHeldOut, window_);
    const int64_t used = std::min(all.count(), wanted + spare);
    const int64_t held_out = count_held_out(used, wanted, spare);
    for (int64_t i = 0; i < used; ++i) {
      std::vector<int32_t>& tokens = i < used - held_out ? tokens_ : held_out_;
      tokens.insert(tokens.end(), all[i].begin(), all[i].end());
    }
  }

  int64_t count() const override { return ceil_div(std::ssize(tokens_), window_); }

  void feed(const LayerwiseFitter& fitter, Amount amount) const override {
    std::vector<std::span<const int32_t>> windows;
    const int64_t most = amount == Amount::few ? ceil_div(kFewTokens, window_) : count();
    for (int64_t i = 0; i < std::min(most, count()); ++i) windows.push_back(window(i));
    std::vector<HiddenStates> hidden;
    for (const language::Stage& stage : model_.stages()) {
      if (fitter.is_done()) return;
      StageFeeder(model_, stage, fitter).feed(windows, hidden);
    }
  }

  /// The mean KL divergence. Nothing is rounded, since that would add as much as one layer does.
  double distance_of(const language::Parts& changed) override {
    const auto vocabulary = static_cast<size_t>(model_.vocabulary());
    if (logits_.empty()) {
      follow_some_tokens(parts_, [&](std::span<const float> logits) {
        if (!language::are_sound(logits)) language::refuse_logits(model_, "on the text");
        logits_.insert(logits_.end(), logits.begin(), logits.end());
      });
    }
    double sum = 0;
    size_t count = 0;
    follow_some_tokens(changed, [&](std::span<const float> logits) {
      const tasks::NextToken exact(
          std::span<const float>(logits_).subspan(count++ * vocabulary, vocabulary));
      sum += language::are_sound(logits) ? exact.divergence_of(tasks::NextToken(logits)) : INFINITY;
    });
    return sum / static_cast<double>(count);
  }

  std::optional<CompressLoss> measure(const language::Parts& original,
                                      const language::Parts& result,
                                      const TaskOptions& /*judging*/) const override {
    if (held_out_.empty()) return std::nullopt;
    CompareReport report;
    tasks::compare_on_text(original, result,
                           {.tokens = held_out_, .window = static_cast<int>(window_)}, session_,
                           {.layers = false, .progress = progress_}, report);
    const TextComparison& text = report.text.value();
    return CompressLoss{report.samples,
                        text.kl_mean,
                        text.perplexity_a,
                        text.perplexity_b,
                        {{.name = "logits", .agreement = text.agreement}}};
  }

 private:
  std::span<const int32_t> window(int64_t index) const {
    const auto rest = std::span(tokens_).subspan(index * window_);
    return rest.first(std::min<size_t>(rest.size(), window_));
  }

  /// They are from a late window, which the few that probes are fitted to seldom reach.
  void follow_some_tokens(const language::Parts& parts,
                          FunctionRef<void(std::span<const float>)> visit) const {
    runtime::SessionOptions unrounded = session_;
    unrounded.precision = Precision::fp32;
    const language::Model model(parts, unrounded);
    language::Sequence sequence(model);
    std::span<const int32_t> tokens =
        window(std::max<int64_t>(std::ssize(tokens_) / window_ - 1, 0));
    tokens = tokens.first(std::min(tokens.size(), kTokensForDistance));
    sequence.append(tokens, std::ssize(tokens));
    for (size_t i = 0; i < tokens.size(); ++i) visit(sequence.next_logits());
  }

  const language::Parts& parts_;
  const runtime::SessionOptions& session_;
  const ProgressCallback& progress_;
  const language::Model model_;
  int64_t window_;
  std::vector<int32_t> tokens_;
  std::vector<int32_t> held_out_;
  /// The model's own, for distance_of().
  std::vector<float> logits_;
};

}  // namespace

std::unique_ptr<CalibrationData> open_calibration_text(const language::Parts& model,
                                                       const Text& text,
                                                       const runtime::SessionOptions& session,
                                                       const ProgressCallback& progress) {
  return std::make_unique<TextData>(model, text, session, progress);
}

}  // namespace russet::optimize
