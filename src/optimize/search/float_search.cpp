#include "optimize/search/float_search.h"

#include <algorithm>
#include <cmath>

#include "analysis/layer_comparer.h"
#include "ir/stages.h"
#include "ir/use_def.h"
#include "optimize/ranges/closing_range.h"

namespace russet::optimize {
namespace {

constexpr int kMostTrialsToPrune = 24;

/// The names of one function's quantized ops, by their first outputs.
using QuantizedOps = std::map<ir::ValueId, std::string>;

QuantizedOps quantized_ops(const Outcomes& outcomes, const std::string& label) {
  QuantizedOps ops;
  for (const Outcome& outcome : outcomes) {
    const bool quantizes = outcome.step == Step::activations || outcome.step == Step::weights;
    if (quantizes && outcome.status != Outcome::Status::skipped && outcome.function == label)
      ops[outcome.output] = outcome.name;
  }
  return ops;
}

/// For each value, the op to blame for its error: the nearest quantized one on the way to it. Null
/// if there is none.
std::vector<const std::string*> causes_of_errors(const ir::Function& function,
                                                 const QuantizedOps& quantized) {
  std::vector<const std::string*> causes(function.values.size());
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    if (op.outputs.empty()) return;
    const auto found = quantized.find(op.outputs[0]);
    const std::string* inherited = op.find("x") != nullptr ? causes[op.input("x")] : nullptr;
    for (const ir::ValueId output : op.outputs)
      causes[output] = found != quantized.end() ? &found->second : inherited;
  });
  return causes;
}

OpNames first_of(const OpNames& names, int64_t count) {
  return {names.begin(), names.begin() + count};
}

/// Tries without ever shorter runs of the chosen ops, since the ranking only estimates what matters
/// to the outputs. The last op is known to be needed.
void drop_needless(OpNames& chosen, Trial suffices) {
  int trials = 0;
  for (int64_t run = std::ssize(chosen) / 2; run > 0; run /= 2) {
    for (int64_t end = std::ssize(chosen) - 1; end > 0; end -= run) {
      if (++trials > kMostTrialsToPrune) return;
      OpNames fewer = chosen;
      fewer.erase(fewer.begin() + std::max<int64_t>(end - run, 0), fewer.begin() + end);
      if (suffices(fewer)) chosen = std::move(fewer);
    }
  }
}

}  // namespace

OpNoise noise_by_op(const Rewritten& quantized, std::span<const Sample> samples,
                    const runtime::SessionOptions& options, const ProgressCallback& progress) {
  analysis::LayerComparer comparer(quantized.equalized, quantized.model, options,
                                   analysis::LayerComparer::Detail::alone);
  Progress ranking{"ranking ops", 0, std::ssize(samples)};
  for (const Sample& sample : samples) {
    comparer.add(sample, progress, ranking);
    ++ranking.done;
  }
  std::map<std::pair<std::string, std::string>, double> noise_by_value;
  for (const LayerComparison& layer : comparer.layers()) {
    if (!layer.alone) continue;
    noise_by_value[{layer.function, layer.name}] = std::pow(10, -layer.alone->distance.snr / 10);
  }

  OpNoise noise;
  const auto blame = [&](const std::string& label, const ir::Function& function) {
    const QuantizedOps ops = quantized_ops(quantized.outcomes, label);
    for (const auto& [output, name] : ops) noise.try_emplace(name);
    const std::vector<const std::string*> causes = causes_of_errors(function, ops);
    const ir::UseDef uses(function);
    for (ir::ValueId value = 0; value < function.values.size(); ++value) {
      // Such a value may be clipped on purpose, and its activation's result shows what that costs.
      if (distinct_range(function, uses, value)) continue;
      const auto found = noise_by_value.find({label, function[value].name});
      if (found != noise_by_value.end() && causes[value] != nullptr)
        noise[*causes[value]] += found->second;
    }
  };
  ir::for_each_function(quantized.equalized, blame);
  return noise;
}

OpNames rank_by_sensitivity(const Rewritten& quantized, std::span<const Sample> samples,
                            const runtime::SessionOptions& options,
                            const ProgressCallback& progress) {
  OpNoise noise = noise_by_op(quantized, samples, options, progress);
  OpNames ranked;
  for (const auto& entry : noise) ranked.push_back(entry.first);
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](const std::string& a, const std::string& b) { return noise[a] > noise[b]; });
  return ranked;
}

std::optional<OpNames> shortest_prefix(const OpNames& ranked, Trial suffices) {
  const int64_t most = std::max<int64_t>(std::ssize(ranked) - 1, 0);
  int64_t too_few = -1;
  int64_t enough = 0;
  while (!suffices(first_of(ranked, enough))) {
    if (enough == most) return std::nullopt;
    too_few = enough;
    enough = std::clamp<int64_t>(2 * enough, 1, most);
  }
  while (enough - too_few > 1) {
    const int64_t middle = (too_few + enough) / 2;
    (suffices(first_of(ranked, middle)) ? enough : too_few) = middle;
  }
  return first_of(ranked, enough);
}

std::optional<OpNames> fewest_in_float(const OpNames& ranked, Trial suffices, Trial confirms) {
  std::optional<OpNames> chosen = shortest_prefix(ranked, suffices);
  if (!chosen) return std::nullopt;
  drop_needless(*chosen, suffices);

  OpNames rest = ranked;
  const std::set<std::string> taken(chosen->begin(), chosen->end());
  std::erase_if(rest, [&](const std::string& name) { return taken.contains(name); });
  const auto with = [&](OpNames more) {
    more.insert(more.begin(), chosen->begin(), chosen->end());
    return more;
  };
  const std::optional<OpNames> more =
      shortest_prefix(rest, [&](const OpNames& names) { return confirms(with(names)); });
  return more ? std::optional(with(*more)) : std::nullopt;
}

}  // namespace russet::optimize
