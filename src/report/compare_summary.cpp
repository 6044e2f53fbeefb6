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

std::string verdict_on_text(const CompareReport& report, const TextComparison& text) {
  std::string finding = fmt::format(
      "perplexity goes from {:.3f} to {:.3f}, the mean KL divergence is {:.3g}, and {} of top "
      "tokens "
      "agree",
      text.perplexity_a, text.perplexity_b, text.kl_mean, format_share(text.agreement));
  if (text.min_agreement) finding += " where " + format_share(*text.min_agreement) + " must";
  if (report.min_snr) {
    finding += fmt::format("; the SNR of the logits is {} where {} dB is needed",
                           format_snr(snr_of(report.outputs.at(0))), *report.min_snr);
  }
  if (!report.min_snr && !text.min_agreement) return "The " + finding;
  return (report.passed ? "Passed: the " : "Failed: the ") + finding;
}

std::string finding_on_outputs(const CompareReport& report) {
  const OutputComparison* worst = worst_output(report);
  std::string finding = "the outputs are labels";
  if (worst != nullptr && snr_of(*worst) == kInfinity) {
    finding = "the outputs are identical";
  } else if (worst != nullptr && worst->shapes_differ) {
    finding = fmt::format("the shape of '{}' differs", worst->name);
    if (report.task) finding += ", so it has no SNR; gate on --min-agreement";
  } else if (worst != nullptr) {
    const Distance& distance = worst->distance.value();
    finding = fmt::format("the SNR of '{}' is {}", worst->name, format_snr(distance.snr));
    if (report.min_snr) finding += fmt::format(" where {} dB is needed", *report.min_snr);
    if (report.samples > 1) {
      finding += fmt::format(" (median sample {}, worst {})", format_snr(distance.median_snr),
                             format_snr(distance.worst_snr));
    }
  }
  const OutputComparison* choices = least_agreeing_output(report);
  if (choices != nullptr && (worst == nullptr || snr_of(*worst) < kInfinity)) {
    finding += ", and top-1 agreement is " + figures_of(*choices)[3];
  }
  return finding;
}

}  // namespace

double snr_of(const OutputComparison& output) {
  return output.distance ? std::min(output.distance->snr, output.distance->median_snr) : -kInfinity;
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

std::string lack_of_evidence(const CompareReport& report) {
  const std::optional<TaskComparison>& task = report.task;
  if (task && task->samples_judged == 0) return task->summary;
  std::string lack;
  for (const OutputComparison& output : report.outputs) {
    if (!output.distance && !output.shapes_differ) continue;
    if (output.no_evidence.empty()) return {};
    lack = fmt::format("there is no evidence, since the reference's '{}' is {}", output.name,
                       output.no_evidence);
  }
  return lack;
}

std::string verdict(const CompareReport& report) {
  if (report.text) return verdict_on_text(report, *report.text);
  const std::optional<TaskComparison>& task = report.task;
  std::string finding = lack_of_evidence(report);
  if (finding.empty() && task && (report.min_agreement || task->task != Task::classification)) {
    finding = task->summary;
    if (report.min_agreement && task->agreement) {
      finding +=
          fmt::format(", where an agreement of {} is needed", format_share(*report.min_agreement));
    }
    if (report.min_snr) finding += "; " + finding_on_outputs(report);
  }
  if (finding.empty()) finding = finding_on_outputs(report);
  if (report.min_snr || report.min_agreement)
    return (report.passed ? "Passed: " : "Failed: ") + finding;
  finding[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(finding[0])));
  return finding;
}

std::vector<std::string> figures_of(const TokenDifference& difference) {
  const auto quoted = [](const std::string& text) { return "\"" + text + "\""; };
  return {std::to_string(difference.position), fmt::format("{:.3g}", difference.kl),
          quoted(difference.context),          quoted(difference.actual.text),
          quoted(difference.a.text),           quoted(difference.b.text)};
}

std::string first_wrong_layer(const CompareReport& report, const TextComparison& text) {
  if (!text.first_wrong_layer) return "No layer's accumulated SNR falls below 20 dB.";
  const LayerComparison& layer = report.layers.at(*text.first_wrong_layer);
  return fmt::format("The first layer that goes wrong is {} '{}', with an accumulated SNR of {}.",
                     qualified(layer.function, layer.type), layer.name,
                     figures_of(layer.accumulated)[0]);
}

std::string kind_of(const LayerComparison& layer) {
  return layer.module.empty() ? layer.type : layer.type + " in " + layer.module;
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
  if (!output.no_evidence.empty())
    return {"A is " + output.no_evidence, "-",
            output.distance ? figures_of(output.distance, {})[2] : "-", "-"};
  return figures_of(output.distance, output.top1_agreement);
}

Figures figures_of(const std::optional<LayerError>& error) {
  return error ? figures_of(error->distance, error->clipped) : Figures{"-", "-", "-", "-"};
}

}  // namespace russet
