#include "optimize/recipe/account.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.h"
#include "russet/internal/text.h"

namespace russet::optimize {
namespace {

using Status = Outcome::Status;

/// The ops that one step had something to say about.
struct Reach {
  std::set<std::string_view> types;
  std::set<std::string_view> names;
  int64_t done = 0;
  int64_t all = 0;
};

/// For a step that takes only the layers where it is safe and useful. Empty if it took all.
std::string layers_left(std::string_view step, const Reach& reach, std::string_view reason) {
  if (reach.all == 0) return fmt::format("{} found no layer to change", step);
  if (reach.done == reach.all) return {};
  return fmt::format("{} left {} of {} unchanged, {}", step, reach.all - reach.done,
                     format_count(reach.all, "layer"), reason);
}

/// Empty if the request was carried out, or if the outcomes of its ops say why not.
std::string shortfall(const Request& request, const Reach& reach) {
  constexpr std::string_view kNoGain = "where it was not safe or promised no gain";
  std::string_view object;
  switch (request.step) {
    case Step::equalize: return layers_left("equalization", reach, kNoGain);
    case Step::smooth: return layers_left("smoothing", reach, kNoGain);
    case Step::correct_bias:
      return layers_left("bias correction", reach, "whose weight, bias or input it could not read");
    case Step::gptq: return {};
    case Step::decompress: object = "compressed weights to expand"; break;
    case Step::fp16: object = "fp32 values to turn into fp16"; break;
    case Step::activations: object = "activations that can be quantized"; break;
    case Step::weights: object = "weights to compress"; break;
  }
  if (!request.name.empty()) {
    const auto was_reached = [&](const std::string& op) { return reach.names.contains(op); };
    if (std::any_of(request.ops.begin(), request.ops.end(), was_reached)) return {};
    return fmt::format("'{}' has no {}", request.name, object);
  }
  if (request.type.empty()) return reach.all > 0 ? "" : fmt::format("the model has no {}", object);
  return reach.types.contains(request.type)
             ? ""
             : fmt::format("ops of the type '{}' have no {}", request.type, object);
}

/// One sentence for each type of op and each reason.
std::vector<std::string> weights_without_gptq(const Outcomes& outcomes, std::string_view method) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Outcome*>> groups;
  for (const Outcome& outcome : outcomes) {
    if (outcome.step == Step::gptq && outcome.status == Status::skipped)
      groups[{outcome.type, outcome.detail}].push_back(&outcome);
  }
  std::vector<std::string> notes;
  for (const auto& [kind, members] : groups) {
    const std::string others =
        members.size() > 1 ? fmt::format(" and {} more", members.size() - 1) : "";
    notes.push_back(fmt::format("{} was not used for {} '{}'{}: {}", method, kind.first,
                                qualified(members[0]->function, members[0]->name), others,
                                kind.second));
  }
  return notes;
}

}  // namespace

std::vector<OpOutcome> quantize_outcomes(const Outcomes& outcomes) {
  std::map<std::pair<std::string_view, ir::ValueId>, OpOutcome> by_op;
  for (const Outcome& outcome : outcomes) {
    const bool of_weights = outcome.step == Step::weights;
    if (!of_weights && outcome.step != Step::activations) continue;
    OpOutcome& op = by_op
                        .try_emplace({outcome.function, outcome.output},
                                     OpOutcome{outcome.function, outcome.name, outcome.type})
                        .first->second;
    if (outcome.status != Status::skipped) {
      (of_weights ? op.weights_quantized : op.activations_quantized) = true;
      if (of_weights && outcome.status == Status::done) op.weight_format = outcome.detail;
      continue;
    }
    const std::string reason =
        fmt::format("{}: {}", of_weights ? "weights" : "activations", outcome.detail);
    std::string& reasons = op.skipped_because;
    if (reasons.find(reason) == std::string::npos)
      reasons += reasons.empty() ? reason : "; " + reason;
  }
  std::vector<OpOutcome> ops;
  ops.reserve(by_op.size());
  for (auto& entry : by_op) ops.push_back(std::move(entry.second));
  return ops;
}

std::vector<CompressOutcome> compress_outcomes(const Outcomes& outcomes) {
  std::vector<CompressOutcome> ops;
  for (const Outcome& outcome : outcomes) {
    CompressOutcome& op =
        ops.emplace_back(CompressOutcome{outcome.function, outcome.name, outcome.type});
    (outcome.status == Status::done ? op.change : op.skipped_because) = outcome.detail;
  }
  return ops;
}

std::vector<LayerLoss> worst_layers(const Outcomes& outcomes) {
  constexpr size_t kShown = 5;
  std::vector<LayerLoss> layers;
  // Functions that share a weight share its figure.
  std::set<double> seen;
  for (const Outcome& outcome : outcomes) {
    if (!outcome.snr || !seen.insert(*outcome.snr).second) continue;
    layers.push_back({outcome.function, outcome.name, outcome.detail, *outcome.snr});
  }
  std::ranges::sort(layers, {}, &LayerLoss::snr);
  layers.resize(std::min(layers.size(), kShown));
  return layers;
}

std::vector<std::string> unmet_requests(const Recipe& recipe, const Outcomes& outcomes) {
  std::map<Step, Reach> reaches;
  for (const Outcome& outcome : outcomes) {
    Reach& reach = reaches[outcome.step];
    reach.types.insert(outcome.type);
    reach.names.insert(outcome.name);
    reach.done += outcome.status == Status::done ? 1 : 0;
    reach.all += 1;
  }

  std::vector<std::string> notes;
  std::set<std::string> seen;
  const auto add = [&](const std::string& note) {
    if (!note.empty() && seen.insert(note).second) notes.push_back(note);
  };
  for (const std::string& note : recipe.notes) add(note);
  for (const Request& request : recipe.requests) add(shortfall(request, reaches[request.step]));
  const std::string_view method = recipe.has(Step::gptq) ? "GPTQ" : "the data";
  for (const std::string& note : weights_without_gptq(outcomes, method)) add(note);
  return notes;
}

}  // namespace russet::optimize
