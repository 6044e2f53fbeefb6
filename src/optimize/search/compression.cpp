#include "optimize/search/compression.h"

#include "base/paths.h"
#include "russet/internal/text.h"

namespace russet::optimize {
namespace {

/// Runs either the step on weights or all the others.
Outcomes run_on_parts(std::vector<ir::Model>& parts, std::span<const Recipe> recipes,
                      const EncodedWeights* fitted, backend::Backend& backend,
                      const ProgressCallback& progress) {
  Outcomes outcomes;
  for (size_t i = 0; i < parts.size(); ++i) {
    Recipe recipe = recipes[i];
    std::erase_if(recipe.steps,
                  [&](Step step) { return (step == Step::weights) != (fitted != nullptr); });
    if (recipe.steps.empty() && fitted == nullptr) continue;
    Evidence evidence;
    if (fitted != nullptr) evidence.fitted = *fitted;
    Rewritten result =
        run_passes(std::move(parts[i]), recipe, std::move(evidence), backend, progress);
    parts[i] = std::move(result.model);
    const std::string part = russet::name_of(parts[i].path);
    for (Outcome& outcome : result.outcomes) {
      std::string& function = outcome.function;
      if (parts.size() > 1) function = function.empty() ? part : qualified(part, function);
      outcomes.push_back(std::move(outcome));
    }
  }
  return outcomes;
}

}  // namespace

Outcomes prepare_parts(std::vector<ir::Model>& parts, std::span<const Recipe> recipes,
                       backend::Backend& backend, const ProgressCallback& progress) {
  return run_on_parts(parts, recipes, nullptr, backend, progress);
}

EncodedWeights fit_weights(std::span<const ir::Model> parts, std::span<const Recipe> recipes,
                           const CalibrationData& data, const std::string& scratch_folder,
                           const runtime::SessionOptions& session,
                           const ProgressCallback& progress) {
  const std::vector<Candidate> candidates = find_candidates(parts, recipes);
  if (candidates.empty()) return {};
  FittedWeights weights(candidates, scratch_folder, session.backend->pool());
  data.feed(LayerwiseFitter(weights, LayerwiseFitter::Inputs::compressed, session, progress),
            CalibrationData::Amount::all);
  return weights.results();
}

Outcomes compress_parts(std::vector<ir::Model>& parts, std::span<const Recipe> recipes,
                        const EncodedWeights& fitted, backend::Backend& backend,
                        const ProgressCallback& progress) {
  return run_on_parts(parts, recipes, &fitted, backend, progress);
}

}  // namespace russet::optimize
