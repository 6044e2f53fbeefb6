#include "russet/generate.h"

#include <algorithm>
#include <mutex>

#include "api/backends.h"
#include "base/fail.h"
#include "base/fork_safe_mutex.h"
#include "base/heartbeat.h"
#include "base/stopwatch.h"
#include "language/generator.h"
#include "language/text.h"
#include "language/vocabulary.h"
#include "tasks/steady_progress.h"

namespace russet {

struct LanguageModel::Impl {
  Impl(const std::string& path, LanguageModelOptions given, const ProgressCallback& progress)
      : options(std::move(given)),
        parts(path, progress),
        model(parts, api::open_backend_and_cache(options.model)) {
    if (!options.tokenizer.empty()) tokenizer();
  }

  data::Tokenizer tokenizer() {
    const std::lock_guard lock(reading_);
    if (!tokenizer_) {
      tokenizer_ = language::read_tokenizer(options.tokenizer, parts.layout, model.vocabulary());
    }
    return *tokenizer_;
  }

  std::optional<data::Tokenizer> tokenizer_if_any() {
    const std::lock_guard lock(reading_);
    if (!tokenizer_) tokenizer_ = language::try_tokenizer({}, parts.layout, model.vocabulary());
    return tokenizer_;
  }

  const LanguageModelOptions options;
  const language::Parts parts;
  const language::Model model;

 private:
  ForkSafeMutex reading_;
  std::optional<data::Tokenizer> tokenizer_;
};

struct Generation::Impl {
  std::shared_ptr<const LanguageModel::Impl> owner;
  ProgressCallback progress;
  std::optional<int64_t> total;
  /// Null once it has ended or failed, which frees the state.
  std::unique_ptr<language::Generator> generator;
  std::optional<data::StreamDecoder> decoder;
  GenerateReport report;
};

Generation::Generation(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Generation::Generation(Generation&&) noexcept = default;
Generation& Generation::operator=(Generation&&) noexcept = default;
Generation::~Generation() = default;

bool Generation::has_text() const { return impl_->decoder.has_value(); }

const GenerateReport& Generation::report() const { return impl_->report; }

std::optional<GeneratedToken> Generation::next() {
  GenerateReport& report = impl_->report;
  if (report.stop) return std::nullopt;
  std::unique_ptr<language::Generator> generator = std::move(impl_->generator);
  require_argument(generator != nullptr, "this generation has failed, and cannot go on");

  ProgressCallback callback;
  if (impl_->progress) callback = std::cref(impl_->progress);
  const Heartbeat heartbeat(callback);
  tasks::SteadyProgress progress(callback, "generating", impl_->total);
  progress.report(std::ssize(report.tokens));
  const Stopwatch stopwatch;
  GeneratedToken token{generator->next(progress.context())};
  (report.tokens.empty() ? report.prompt_seconds : report.decode_seconds) += stopwatch.seconds();

  report.stop = generator->stop();
  if (std::optional<data::StreamDecoder>& decoder = impl_->decoder) {
    if (report.stop != Stop::end_token) token.text = decoder->push(token.id);
    if (report.stop) token.text += decoder->finish();
  }
  report.tokens.push_back(token.id);
  report.text += token.text;
  if (!report.stop) impl_->generator = std::move(generator);
  return token;
}

LanguageModel::LanguageModel(const std::string& path, const LanguageModelOptions& options,
                             const ProgressCallback& progress) {
  ProgressCallback callback = progress;
  const Heartbeat heartbeat(callback);
  impl_ = std::make_shared<Impl>(path, options, callback);
}

int64_t LanguageModel::context() const { return impl_->model.context(); }

int64_t LanguageModel::vocabulary() const { return impl_->model.vocabulary(); }

std::vector<int32_t> LanguageModel::encode(std::string_view text) const {
  return impl_->tokenizer().encode(text);
}

std::string LanguageModel::decode(std::span<const int32_t> tokens) const {
  return impl_->tokenizer().decode(tokens);
}

std::vector<int32_t> LanguageModel::read_tokens(const std::string& path) const {
  return language::read_tokens(path, impl_->model, [&] { return impl_->tokenizer(); });
}

Generation LanguageModel::generate(std::string_view prompt, const GenerateOptions& options) const {
  if (prompt.empty()) fail(ErrorCode::bad_data, "the prompt is empty");
  return generate(encode(prompt), options);
}

Generation LanguageModel::generate(std::span<const int32_t> prompt,
                                   const GenerateOptions& options) const {
  const std::optional<data::Tokenizer> tokenizer = impl_->tokenizer_if_any();
  std::vector<int32_t> end_tokens = impl_->options.end_tokens;
  if (end_tokens.empty()) {
    end_tokens = language::find_end_tokens(impl_->parts.layout, tokenizer ? &*tokenizer : nullptr);
  }
  auto generation = std::make_unique<Generation::Impl>(
      Generation::Impl{.owner = impl_,
                       .progress = options.progress,
                       .total = options.max_tokens,
                       .generator = std::make_unique<language::Generator>(
                           impl_->model, prompt, std::move(end_tokens), options)});
  if (tokenizer) generation->decoder.emplace(*tokenizer, prompt);
  generation->report.prompt_tokens = std::ssize(prompt);
  generation->report.stop = generation->generator->stop();
  return Generation(std::move(generation));
}

Tensor LanguageModel::logits(std::span<const int32_t> tokens,
                             const ProgressCallback& progress) const {
  ProgressCallback callback = progress;
  const Heartbeat heartbeat(callback);
  language::Sequence sequence(impl_->model);
  sequence.append(tokens, std::ssize(tokens));
  Tensor all(DType::fp32, {std::ssize(tokens), vocabulary()});
  for (int64_t i = 0; i < std::ssize(tokens); ++i) {
    const std::span<const float> row = sequence.next_logits({.progress = &callback});
    std::copy(row.begin(), row.end(), all.mutable_values<float>().begin() + i * vocabulary());
  }
  return all;
}

GenerateReport generate(const std::string& model, std::string_view prompt,
                        const GenerateOptions& options, const LanguageModelOptions& loading) {
  Generation generation = LanguageModel(model, loading, options.progress).generate(prompt, options);
  while (generation.next()) {
  }
  return generation.report();
}

}  // namespace russet
