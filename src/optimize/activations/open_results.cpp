#include "optimize/activations/open_results.h"

#include <cmath>
#include <map>

#include "ir/stages.h"
#include "optimize/activations/activation_sites.h"
#include "optimize/ranges/channel_groups.h"
#include "optimize/ranges/closing_range.h"

namespace russet::optimize {
namespace {

/// In decibels. A result whose values are spread normally has about 38.
constexpr double kLeastTypicalSnr = 28;
constexpr double kWorkToLeaveOpen = 0.09;

/// Of the usual values, against the noise of eight bits with a scale for each channel.
double typical_snr(const analysis::ChannelHistograms& seen) {
  std::vector<double> means(seen.channels());
  seen.for_each_bin(
      [&](const auto& bin) { means[bin.channel] += bin.share * std::abs(bin.centre()); });
  double signal = 0;
  double noise = 0;
  for (int64_t channel = 0; channel < seen.channels(); ++channel) {
    const double step = seen.ranges[channel].magnitude() / 127;
    signal += means[channel] * means[channel];
    noise += step * step / 12;
  }
  return 10 * std::log10(signal / noise);
}

}  // namespace

std::vector<DrownedResult> drowned_results(const ir::Model& model,
                                           const analysis::Statistics& statistics,
                                           const Recipe& recipe) {
  std::multimap<double, DrownedResult> by_snr;
  double all_work = 0;
  ir::for_each_function(model, [&](const std::string& label, const ir::Function& function) {
    const ir::UseDef uses(function);
    const analysis::ChannelAxes axes = axes_of_results(function, recipe);
    for (const ActivationSite& site : find_activation_sites(function, uses, recipe)) {
      if (!site.result || !axes.contains(*site.result)) continue;
      const analysis::ChannelHistograms* seen = channels_of(statistics.at(label), *site.result);
      const Shape& weight = function[site.op->input("weight")].type.shape;
      if (seen == nullptr || !weight.is_fixed()) continue;
      const double work = static_cast<double>(weight.count()) * static_cast<double>(seen->rows);
      all_work += work;
      if (!site.only_closes || axes.at(*site.result) <= 1) continue;
      const double snr = typical_snr(narrowed(*seen, distinct_range(function, uses, *site.result)));
      if (snr < kLeastTypicalSnr) by_snr.insert({snr, {name_of(function, *site.op), work}});
    }
  });
  std::vector<DrownedResult> results;
  results.reserve(by_snr.size());
  for (const auto& [snr, result] : by_snr)
    results.push_back({result.layer, result.work / all_work});
  return results;
}

std::set<std::string> results_to_leave_open(const std::vector<DrownedResult>& ranked) {
  std::set<std::string> names;
  double left = kWorkToLeaveOpen;
  for (const DrownedResult& result : ranked) {
    if (result.work > left) continue;
    left -= result.work;
    names.insert(result.layer);
  }
  return names;
}

}  // namespace russet::optimize
