#include "russet/compare.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "russet/internal/reports.h"
#include "russet/internal/text.h"

namespace russet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
Figures figures_of(const std::optional<Distance>& distance, const std::optional<double>& share) {
  const std::string last = share ? format_share(*share) : "-";
  if (!distance) return {"-", "-", "-", last};
  return {format_snr(distance->snr), fmt::format("{:.6f}", distance->cosine),
          fmt::format("{:.3g}", distance->max_error), last};
}

}  // namespace

double snr_of(const OutputComparison& output) {
  return output.distance ? output.distance->snr : -kInfinity;
}

const OutputComparison* worst_output(const CompareReport& report) {
  const OutputComparison* worst = nullptr;
  for (const OutputComparison& output : report.outputs) {
    if (!output.distance && !output.shapes_differ) continue;
    if (worst == nullptr || snr_of(output) < snr_of(*worst)) worst = &output;
  }
  return worst;
}

const OutputComparison* least_agreeing_output(const CompareReport& report) {
  const OutputComparison* least = nullptr;
  for (const OutputComparison& output : report.outputs) {
    if (!output.top1_agreement) continue;
    if (least == nullptr || output.top1_agreement < least->top1_agreement) least = &output;
  }
  return least;
}

std::string verdict(const CompareReport& report) {
  const OutputComparison* worst = worst_output(report);
  std::string finding = "outputs are labels";
  if (worst != nullptr && snr_of(*worst) == kInfinity) {
    finding = "outputs are identical";
  } else if (worst != nullptr && worst->shapes_differ) {
    finding = fmt::format("shape of '{}' differs", worst->name);
  } else if (worst != nullptr) {
    finding = fmt::format("SNR of '{}' is {}", worst->name, format_snr(snr_of(*worst)));
    if (report.min_snr) finding += fmt::format(" where {} dB is needed", *report.min_snr);
  }
  const OutputComparison* choices = least_agreeing_output(report);
  if (choices != nullptr && (worst == nullptr || snr_of(*worst) < kInfinity)) {
    finding += ", and top-1 agreement is " + figures_of(*choices)[3];
  }
  if (!report.min_snr) return "The " + finding;
  return (report.passed ? "Passed: the " : "Failed: the ") + finding;
}

std::vector<const LayerComparison*> worst_layers(const CompareReport& report, size_t count) {
  std::vector<std::pair<double, const LayerComparison*>> ranked;
  for (const LayerComparison& layer : report.layers) {
    if (layer.alone && layer.alone->distance.snr < kInfinity) {
      ranked.emplace_back(layer.alone->distance.snr, &layer);
    }
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<const LayerComparison*> worst(std::min(count, ranked.size()));
  for (size_t i = 0; i < worst.size(); ++i) worst[i] = ranked[i].second;
  return worst;
}

Figures figures_of(const OutputComparison& output) {
  if (output.shapes_differ) return {"shapes differ", "-", "-", "-"};
  return figures_of(output.distance, output.top1_agreement);
}

Figures figures_of(const std::optional<LayerError>& error) {
  return error ? figures_of(error->distance, error->clipped) : Figures{"-", "-", "-", "-"};
}

}  // namespace russet
