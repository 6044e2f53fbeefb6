#include "tasks/text_comparison.h"

#include <algorithm>
#include <cmath>

#include "analysis/difference.h"
#include "analysis/layer_comparer.h"
#include "base/fail.h"
#include "base/paths.h"
#include "language/generator.h"
#include "tasks/likelihood.h"
#include "tasks/steady_progress.h"

namespace russet::tasks {
namespace {

constexpr size_t kWorstKept = 10;
constexpr int64_t kContextShown = 10;
/// Every layer's values are held for so many tokens.
constexpr int64_t kTokensForLayers = 64;
constexpr double kWrongLayerSnr = 20;

/// Gathers how B's predictions differ from A's.
class Divergences {
 public:
  explicit Divergences(const language::Windows& windows) : windows_(windows) {}

  /// The logits predict the token at `position` of the text. A's must be sound.
  void add(int64_t position, std::span<const float> logits_a, std::span<const float> logits_b) {
    const int32_t actual = windows_.tokens()[position];
    const Shape shape = {std::ssize(logits_a)};
    logits_.add_floats(TensorView::row_major(logits_a.data(), DType::fp32, shape),
                       TensorView::row_major(logits_b.data(), DType::fp32, shape));
    const NextToken a(logits_a);
    std::optional<NextToken> b;
    if (language::are_sound(logits_b)) b.emplace(logits_b);
    a_.add(a.surprise(actual));
    b_.add(b ? b->surprise(actual) : INFINITY);
    if (b && b->top_token() == a.top_token()) ++agreeing_;
    const double kl = b ? a.divergence_of(*b) : INFINITY;
    sum_ += kl;
    all_.push_back(static_cast<float>(kl));

    const auto rank = std::find_if(worst_.begin(), worst_.end(),
                                   [&](const TokenDifference& each) { return each.kl < kl; });
    if (kl == 0 || rank - worst_.begin() == kWorstKept) return;
    worst_.insert(rank, {.position = position,
                         .kl = kl,
                         .actual = {actual},
                         .a = {a.top_token()},
                         .b = {b ? b->top_token() : -1}});
    if (worst_.size() > kWorstKept) worst_.pop_back();
  }

  OutputComparison logits() const {
    return {.name = "logits", .distance = logits_.distance(), .top1_agreement = agreement()};
  }

  TextComparison finish() {
    const auto count = static_cast<double>(all_.size());
    const auto p99 = all_.begin() + static_cast<ptrdiff_t>(std::ceil(0.99 * count)) - 1;
    std::nth_element(all_.begin(), p99, all_.end());
    for (TokenDifference& each : worst_) spell(each);
    return {.tokens = a_.count(),
            .window = windows_.size(),
            .perplexity_a = a_.value(),
            .perplexity_b = b_.value(),
            .standard_error_a = a_.standard_error(),
            .standard_error_b = b_.standard_error(),
            .kl_mean = sum_ / count,
            .kl_p99 = *p99,
            .agreement = agreement(),
            .worst = std::move(worst_)};
  }

 private:
  double agreement() const {
    return static_cast<double>(agreeing_) / static_cast<double>(all_.size());
  }

  void spell(TokenDifference& difference) const {
    const int64_t shown = std::min(difference.position % windows_.size(), kContextShown);
    const auto context = windows_.tokens().subspan(difference.position - shown, shown);
    difference.context_ids.assign(context.begin(), context.end());
    difference.context = windows_.spell(context);
    for (SpelledToken* token : {&difference.actual, &difference.a, &difference.b}) {
      token->text = token->id < 0 ? "NaN" : windows_.spell({&token->id, 1});
    }
  }

  const language::Windows& windows_;
  Perplexity a_;
  Perplexity b_;
  analysis::Difference logits_;
  int64_t agreeing_ = 0;
  double sum_ = 0;
  std::vector<float> all_;
  std::vector<TokenDifference> worst_;
};

void compare_logits(const language::Model& a, const language::Model& b,
                    const language::Windows& windows, const ProgressCallback& callback,
                    Divergences& divergences) {
  SteadyProgress progress(callback, "comparing", windows.count());
  language::Sequence in_a(a);
  language::Sequence in_b(b);
  for (int64_t index = 0; index < windows.count(); ++index) {
    progress.report(index);
    const std::span<const int32_t> window = windows[index];
    for (language::Sequence* sequence : {&in_a, &in_b}) {
      sequence->reset();
      sequence->append(window.first(window.size() - 1), std::ssize(window) - 1);
    }
    for (int64_t i = 1; i < std::ssize(window); ++i) {
      const std::span<const float> logits = in_a.next_logits(progress.context());
      if (!language::are_sound(logits)) {
        language::refuse_logits(a, fmt::format("at token {} of {}", i, windows.name(index)));
      }
      divergences.add(index * windows.size() + i, logits, in_b.next_logits(progress.context()));
    }
  }
}

/// Whether the parts take the same inputs, so that a name may mean the same in both.
bool have_one_layout(const language::Parts& a, const language::Parts& b) {
  const auto same_input = [](const FeatureDescription& x, const FeatureDescription& y) {
    return x.name == y.name && x.shape == y.shape;
  };
  const auto same_function = [&](const Interface& x, const Interface& y) {
    return x.function == y.function && std::equal(x.inputs.begin(), x.inputs.end(),
                                                  y.inputs.begin(), y.inputs.end(), same_input);
  };
  return std::ranges::equal(a.models, b.models, [&](const ir::Model& x, const ir::Model& y) {
    return std::ranges::equal(x.description.interfaces, y.description.interfaces, same_function);
  });
}

/// Compares the layers on the last few of `tokens`. Those before only fill the caches.
std::vector<LayerComparison> compare_layers(const language::Parts& a, const language::Parts& b,
                                            std::span<const int32_t> tokens,
                                            const runtime::SessionOptions& session,
                                            const ProgressCallback& callback) {
  analysis::LayerPairs pairs(session, analysis::LayerPairs::Detail::all);
  for (size_t i = 0; i < a.models.size(); ++i) {
    pairs.add_models(a.models[i], b.models[i],
                     a.models.size() > 1 ? name_of(a.models[i].path) : "");
  }
  const SteadyProgress progress(callback, "comparing layers", 1);
  const size_t seen = std::min<size_t>(tokens.size(), kTokensForLayers);
  const auto run = [&](const language::Parts& parts, const runtime::Watch& watch,
                       runtime::Observer& observer) {
    const language::Model model(parts, session, watch);
    language::Sequence sequence(model);
    if (model.has_states() && seen < tokens.size()) {
      sequence.append(tokens.first(tokens.size() - seen), 1);
      sequence.next_logits(progress.context());
    }
    sequence.append(tokens.last(seen), static_cast<int64_t>(seen));
    for (size_t i = 0; i < seen; ++i) sequence.next_logits(progress.context(&observer));
  };
  pairs.add_sample([&](runtime::Observer& observer) { run(a, pairs.watch_a(), observer); },
                   [&](runtime::Observer& observer) { run(b, pairs.watch_b(), observer); });
  return pairs.layers();
}

}  // namespace

void compare_on_text(const language::Parts& a, const language::Parts& b, const Text& text,
                     const runtime::SessionOptions& session, const CompareOptions& options,
                     CompareReport& report) {
  const language::Model model_a(a, session);
  const language::Model model_b(b, session);
  if (model_a.vocabulary() != model_b.vocabulary()) {
    throw Error(ErrorCode::bad_argument,
                fmt::format("it has a vocabulary of {}, but {} has one of {}", model_b.vocabulary(),
                            model_a.path(), model_a.vocabulary()),
                {.file = model_b.path()});
  }
  const language::Windows windows(text, a.layout, {&model_a, &model_b});
  Divergences divergences(windows);
  compare_logits(model_a, model_b, windows, options.progress, divergences);
  report.samples = windows.count();
  report.outputs = {divergences.logits()};
  TextComparison& result = report.text.emplace(divergences.finish());
  result.min_agreement = options.min_agreement;

  if (!options.layers || !have_one_layout(a, b)) return;
  const int64_t position = result.worst.empty() ? 1 : result.worst[0].position;
  report.layers =
      compare_layers(a, b, windows[position / windows.size()].first(position % windows.size()),
                     session, options.progress);
  const auto wrong = std::ranges::find_if(report.layers, [](const LayerComparison& layer) {
    return layer.accumulated && layer.accumulated->distance.snr < kWrongLayerSnr;
  });
  if (wrong != report.layers.end()) result.first_wrong_layer = wrong - report.layers.begin();
}

}  // namespace russet::tasks
