#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "russet/check.h"
#include "russet/compare.h"
#include "russet/run.h"

// Parts of reports, which the terminal, the page and the Python module show alike.

namespace russet {

/// "stage 2: linear 'dense'"; empty for a finding about a whole model.
std::string place_of(const Finding& finding);
/// "linear 'dense': Core ML cannot ... [int32-linear]"
std::string summary_of(const Finding& finding);

/// A sentence for the user, if a sure rule says that a device would not load the model.
std::optional<std::string> load_warning(const std::string& model);

/// Why an SNR would prove nothing; empty if it would.
std::string lack_of_evidence(const CompareReport& report);

/// Minus infinity if the output has none.
double snr_of(const OutputComparison& output);
/// The output with the lowest SNR, or one whose shapes differ. Null if all are labels.
const OutputComparison* worst_output(const CompareReport& report);
/// Null if no output has a top-1 agreement.
const OutputComparison* least_agreeing_output(const CompareReport& report);
/// "conv", or "conv in layer1_0_conv1".
std::string kind_of(const LayerComparison& layer);
/// At most `count` of the layers that are not exact when alone, the lowest SNR first.
std::vector<const LayerComparison*> worst_layers(const CompareReport& report, size_t count);

/// An SNR, a cosine, a largest error and a share, as text; "-" for what is not set. The share is
/// the top-1 agreement of an output, and what is clipped in a layer.
using Figures = std::array<std::string, 4>;
Figures figures_of(const OutputComparison& output);
Figures figures_of(const std::optional<LayerError>& error);

/// The position, the divergence, the text before, the next token, and the top tokens of A and B.
std::vector<std::string> figures_of(const TokenDifference& difference);
/// A sentence, for a report that has layers.
std::string first_wrong_layer(const CompareReport& report, const TextComparison& text);

/// What `russet run --json` prints: the opening, and a line for each result. The caller puts commas
/// between those, and closes the list and the whole.
std::string json_before_results(const RunReport& report);
std::string to_json(const SampleResult& result);

/// Two parts of what `russet inspect --json` prints.
std::string to_json(const Interface& interface);
std::string to_json(const Metadata& metadata);

}  // namespace russet
