#include "optimize/search/harm_search.h"

#include <algorithm>
#include <cmath>

#include "analysis/accuracy.h"
#include "analysis/verdict.h"
#include "optimize/activations/open_results.h"
#include "optimize/search/ablation.h"

namespace russet::optimize {
namespace {

constexpr size_t kSamplesToTry = 8;
/// The most of the multiply-adds that may leave Apple's pattern.
constexpr double kWorkToSpare = 0.18;
/// Moving a tensor out of integers costs time too, which counts as this share of the work.
constexpr double kWorkOfAnyOp = 0.002;
/// The multiply-adds that measuring may take, which is about a minute. A model too large for even
/// a few ops to be measured is left as it is.
constexpr double kWorkToMeasure = 2e12;
constexpr size_t kFewestMeasured = 8;
constexpr double kMostMeasured = 128;
/// In decibels. Less is not worth a slower model.
constexpr double kLeastGain = 1;

size_t trials_affordable(const Int8Share& share, std::span<const Sample> samples) {
  const double each = share.multiply_adds * static_cast<double>(samples.size());
  return static_cast<size_t>(std::min(kMostMeasured, kWorkToMeasure / each));
}

/// By falling noise for their work.
OpNames ranked_by(const OpNoise& noise, const Int8Share& share) {
  OpNames ranked;
  for (const auto& [name, harm] : noise) {
    if (harm > 0) ranked.push_back(name);
  }
  std::ranges::stable_sort(ranked, std::greater(), [&](const std::string& name) {
    return noise.at(name) / (share.of(name) + kWorkOfAnyOp);
  });
  return ranked;
}

/// The ops that are most worth leaving in float come first. Together they fit kWorkToSpare.
OpNames candidates_of(const Rewritten& quantized, const Recipe& recipe,
                      std::span<const Sample> samples, const runtime::SessionOptions& session,
                      const ProgressCallback& progress) {
  const Int8Share& share = quantized.int8_share;
  const size_t affordable = trials_affordable(share, samples);
  double left = kWorkToSpare - (1 - share.whole.value_or(0));
  if (affordable < kFewestMeasured || left <= 0) return {};

  OpNames names = ranked_by(noise_by_op(quantized, samples, session, progress), share);
  std::erase_if(names, [&](const std::string& name) {
    return recipe.activations.by_name.contains(name) || share.of(name) > left;
  });
  names.resize(std::min(names.size(), affordable));
  names = ranked_by(harm_to_outputs(quantized.model, names, samples, session, progress), share);
  std::erase_if(names, [&](const std::string& name) {
    const bool fits = share.of(name) <= left;
    if (fits) left -= share.of(name);
    return !fits;
  });
  return names;
}

Recipe sparing(Recipe recipe, const OpNames& names) {
  for (const std::string& name : names) recipe.activations.by_name[name] = {.does_harm = true};
  return recipe;
}

}  // namespace

void choose_open_results(const ir::Model& model, const Evidence& evidence,
                         std::span<const Sample> samples, const runtime::SessionOptions& session,
                         const ProgressCallback& progress, Recipe& recipe) {
  std::vector<DrownedResult> drowned = drowned_results(model, evidence.statistics, recipe);
  if (samples.empty() || results_to_leave_open(drowned).size() == drowned.size()) return;
  Recipe all_closed = recipe;
  all_closed.open_results.emplace();
  const Rewritten closed = run_passes(model, all_closed, evidence, *session.backend, progress);
  if (trials_affordable(closed.int8_share, samples) < drowned.size()) return;
  OpNames names;
  for (const DrownedResult& result : drowned) names.push_back(result.layer);
  const OpNoise harm = harm_to_outputs(closed.model, names, samples, session, progress);
  std::ranges::stable_sort(drowned, std::greater(), [&](const DrownedResult& result) {
    return harm.at(result.layer) / result.work;
  });
  recipe.open_results = results_to_leave_open(drowned);
}

bool spare_harmful_layers(const ir::Model& model, const Evidence& evidence,
                          std::span<const Sample> samples, const runtime::SessionOptions& session,
                          const ProgressCallback& progress, Recipe& recipe) {
  if (samples.size() < kSamplesToRank) return false;
  const std::vector<analysis::Reference> references = analysis::run_references(
      model, session, samples.first(std::min(samples.size(), kSamplesToTry)), progress);
  const auto rewrite = [&](const OpNames& names) {
    return run_passes(model, sparing(recipe, names), evidence, *session.backend, progress);
  };
  const auto snr_of = [&](const Rewritten& result) {
    return analysis::lowest_snr(
               analysis::measure_accuracy(result.model, session, references, progress))
        .value_or(INFINITY);
  };

  const Rewritten whole = rewrite({});
  const double before = snr_of(whole);
  if (before >= kUsableSnr) return false;
  const OpNames candidates =
      candidates_of(whole, recipe, samples.first(kSamplesToRank), session, progress);
  if (candidates.empty()) return false;
  const double best = snr_of(rewrite(candidates));
  if (!(best >= before + kLeastGain)) return false;

  const double goal = std::min(kUsableSnr, best - kLeastGain / 2);
  const std::optional<OpNames> fewer = shortest_prefix(
      candidates, [&](const OpNames& names) { return snr_of(rewrite(names)) >= goal; });
  recipe = sparing(std::move(recipe), fewer.value_or(candidates));
  return true;
}

}  // namespace russet::optimize
