#include "analysis/accuracy.h"

#include <utility>

#include "analysis/difference.h"

namespace russet::analysis {

std::vector<OutputAccuracy> measure_accuracy(const ir::Model& model,
                                             const runtime::SessionOptions& options,
                                             std::span<const Reference> references,
                                             const ProgressCallback& progress) {
  SampleRunner runner(model, options);
  std::map<std::pair<std::string, std::string>, Difference> differences;
  Progress checked{"checking", 0, std::ssize(references)};
  for (const Reference& reference : references) {
    const OutputsByFunction actual = runner.run(reference.sample, nullptr, progress, checked);
    for (const auto& [function, outputs] : reference.outputs) {
      for (const auto& [name, expected] : outputs) {
        differences[{function, name}].add(expected, actual.at(function).at(name));
      }
    }
    ++checked.done;
  }

  std::vector<OutputAccuracy> outputs;
  outputs.reserve(differences.size());
  for (const auto& [output, difference] : differences) {
    outputs.push_back({output.first, output.second, difference.snr(), difference.agreement()});
  }
  return outputs;
}

}  // namespace russet::analysis
