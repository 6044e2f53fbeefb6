#include "tasks/generation_speed.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "analysis/timing.h"
#include "base/fail.h"
#include "base/stopwatch.h"
#include "language/sequence.h"

namespace russet::tasks {
namespace {

constexpr int64_t kUsualPromptTokens = 256;
constexpr int64_t kUsualNewTokens = 64;

TokenRates choose_lengths(const language::Model& model, const BenchOptions& options) {
  require_argument(options.prompt_tokens >= 0 && options.new_tokens >= 0,
                   "the counts of tokens must be 0 or more");
  const int64_t context = model.context();
  TokenRates rates{options.prompt_tokens, options.new_tokens};
  if (rates.prompt_tokens == 0) {
    const int64_t room = rates.new_tokens > 0 ? context - rates.new_tokens : context / 2;
    rates.prompt_tokens = std::clamp<int64_t>(room, 1, kUsualPromptTokens);
  }
  if (rates.new_tokens == 0) {
    rates.new_tokens = std::clamp<int64_t>(context - rates.prompt_tokens, 1, kUsualNewTokens);
  }
  if (rates.prompt_tokens + rates.new_tokens > context) {
    throw Error(ErrorCode::bad_argument,
                fmt::format("a prompt of {} tokens and {} more are longer than the model's context "
                            "of {}",
                            rates.prompt_tokens, rates.new_tokens, context),
                {.file = model.path()});
  }
  return rates;
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

void time_generation(const language::Model& model, const BenchOptions& options,
                     BenchReport& report) {
  TokenRates rates = choose_lengths(model, options);
  std::vector<int32_t> tokens(rates.prompt_tokens + rates.new_tokens);
  std::minstd_rand random(tokens.size());
  for (int32_t& token : tokens) token = static_cast<int32_t>(random() % model.vocabulary());

  language::Sequence sequence(model);
  const auto feed = [&](int64_t count, const backend::Profiler* profiler = nullptr) {
    const Stopwatch stopwatch;
    sequence.append(std::span(tokens).subspan(sequence.length(), count), 1);
    sequence.next_logits({.progress = &options.progress, .profiler = profiler});
    return stopwatch.seconds();
  };
  // The warm-up leaves the later lengths new, as they are to a user.
  report.first_run_seconds = feed(rates.prompt_tokens);
  feed(1);

  std::vector<double> prompts;
  std::vector<double> decodings;
  std::vector<double> steps;
  report.runs = analysis::repeat_runs(options, 1, [&] {
    sequence.reset();
    prompts.push_back(feed(rates.prompt_tokens));
    for (int64_t i = 0; i < rates.new_tokens; ++i) steps.push_back(feed(1));
    decodings.push_back(std::accumulate(steps.end() - rates.new_tokens, steps.end(), 0.0));
  });
  analysis::report_latency(steps, report);
  rates.prompt_tokens_per_second = static_cast<double>(rates.prompt_tokens) / median_of(prompts);
  rates.decode_tokens_per_second = static_cast<double>(rates.new_tokens) / median_of(decodings);
  report.tokens = rates;

  if (!options.profile) return;
  sequence.reset();
  feed(rates.prompt_tokens);
  report.ops = analysis::profile_ops(rates.new_tokens, [&](const backend::Profiler& profiler) {
    for (int64_t i = 0; i < rates.new_tokens; ++i) feed(1, &profiler);
  });
}

}  // namespace russet::tasks
