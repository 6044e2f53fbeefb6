#pragma once

#include <span>

#include "optimize/passes.h"

namespace russet::optimize {

/// At this SNR of its logits, an image classifier changes about one answer in forty.
inline constexpr double kUsableSnr = 26;

/// If more results are drowned than may be left open, this chooses those that do most harm.
void choose_open_results(const ir::Model& model, const Evidence& evidence,
                         std::span<const Sample> samples, const runtime::SessionOptions& session,
                         const ProgressCallback& progress, Recipe& recipe);

/// If the recipe gives less than kUsableSnr on the samples, this leaves in float the activations of
/// the ops that do most harm for their work, up to a small share of the multiply-adds. Returns
/// whether it changed the recipe.
bool spare_harmful_layers(const ir::Model& model, const Evidence& evidence,
                          std::span<const Sample> samples, const runtime::SessionOptions& session,
                          const ProgressCallback& progress, Recipe& recipe);

}  // namespace russet::optimize
