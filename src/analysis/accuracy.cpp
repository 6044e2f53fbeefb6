#include "analysis/accuracy.h"

#include <cmath>
#include <utility>

#include "analysis/difference.h"

namespace russet::analysis {
namespace {

struct Differences {
  Difference from_reference;
  /// Of each reference from the one before.
  Difference between_samples;
  const Feature* previous = nullptr;
};

OutputAccuracy accuracy_of(const std::string& function, const std::string& name,
                           const Differences& differences) {
  const Difference& difference = differences.from_reference;
  OutputAccuracy output{function, name, difference.snr(), difference.agreement()};
  const std::optional<Distance> distance = difference.distance();
  if (!distance) return output;
  output.median_snr = distance->median_snr;
  output.worst_snr = distance->worst_snr;
  const std::optional<Distance> apart = differences.between_samples.distance();
  if (apart && std::isfinite(apart->median_snr)) {
    // Two samples differ by twice the power by which each differs from their mean.
    output.variation_snr = distance->median_snr - apart->median_snr - 10 * std::log10(2);
  }
  return output;
}

}  // namespace

std::vector<Reference> run_references(const ir::Model& model,
                                      const runtime::SessionOptions& options,
                                      std::span<const Sample> samples,
                                      const ProgressCallback& progress) {
  SampleRunner runner(model, options);
  std::vector<Reference> references;
  for (const Sample& sample : samples) {
    const Progress step{"running the original", std::ssize(references), std::ssize(samples)};
    references.push_back({sample, runner.run(sample, nullptr, progress, step)});
  }
  return references;
}

std::vector<OutputAccuracy> measure_accuracy(
    const ir::Model& model, const runtime::SessionOptions& options,
    std::span<const Reference> references, const ProgressCallback& progress,
    const std::function<void(const Reference&, const OutputsByFunction&)>& see) {
  SampleRunner runner(model, options);
  std::map<std::pair<std::string, std::string>, Differences> differences;
  Progress checked{"checking", 0, std::ssize(references)};
  for (const Reference& reference : references) {
    const OutputsByFunction actual = runner.run(reference.sample, nullptr, progress, checked);
    if (see) see(reference, actual);
    for (const auto& [function, outputs] : reference.outputs) {
      for (const auto& [name, expected] : outputs) {
        Differences& of_output = differences[{function, name}];
        of_output.from_reference.add(expected, actual.at(function).at(name));
        if (const Feature* previous = std::exchange(of_output.previous, &expected)) {
          of_output.between_samples.add(*previous, expected);
        }
      }
    }
    ++checked.done;
  }

  std::vector<OutputAccuracy> outputs;
  outputs.reserve(differences.size());
  for (const auto& [output, difference] : differences) {
    outputs.push_back(accuracy_of(output.first, output.second, difference));
  }
  return outputs;
}

}  // namespace russet::analysis
