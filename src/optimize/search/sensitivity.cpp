#include "optimize/search/sensitivity.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/report_progress.h"
#include "cpu/kernels/unpack.h"
#include "ir/stages.h"

namespace russet::optimize {
namespace {

/// So many neighbouring rows of a weight, as fp32 [rows, inputs, taps]. They are from the middle,
/// since a table's first rows are for special tokens.
Tensor some_rows(const Candidate& candidate, ThreadPool& pool) {
  constexpr int64_t kRows = 64;
  const Tensor matrix = to_matrix(candidate.weight.tensor(), candidate.scheme.axes, pool);
  Shape shape = matrix.shape();
  const int64_t group = std::max(candidate.scheme.palette.group_size, 1);
  const int64_t rows = std::min(shape[0], round_up(kRows, group));
  const int64_t first = (shape[0] - rows) / 2 / rows * rows;
  shape[0] = rows;
  Tensor part(DType::fp32, shape);
  kernels::widen(matrix, first * shape[1] * shape[2], part.count(),
                 part.mutable_values<float>().data());
  return part;
}

language::Parts with_weight(language::Parts parts, const ir::Constant& old,
                            const ir::Constant& changed) {
  for (ir::Model& model : parts.models) {
    ir::edit_each_function(model, [&](const std::string&, ir::Function& function) {
      for (ir::Value& value : function.values) {
        if (value.constant && value.constant->identity() == old.identity())
          value.constant = changed;
      }
    });
  }
  return parts;
}

/// A weight that the data never reached may matter to other data, as much as a typical one does.
void fill_in_unknown(std::vector<double>& sensitivities) {
  std::vector<double> known = sensitivities;
  std::erase_if(known, [](double x) { return !std::isnormal(x); });
  std::ranges::sort(known);
  const double typical = known.empty() ? 1 : known[known.size() / 2];
  constexpr double kRuinous = 1e6;
  for (double& x : sensitivities) {
    if (!std::isnormal(x)) x = std::isfinite(x) ? typical : typical * kRuinous;
  }
}

}  // namespace

double distortion_of(const Candidate& candidate, const WeightScheme& scheme,
                     const runtime::SessionOptions& session) {
  ThreadPool& pool = session.backend->pool();
  const ir::Constant rows(some_rows(candidate, pool));
  WeightScheme for_rows = scheme;
  for_rows.axes = {};
  const CompressedWeight compressed = WeightEncoder(pool).encode(rows, for_rows).weight.value();
  const Tensor before = rows.tensor();
  const Tensor after = decoded(compressed, rows, session).tensor();
  double power = 0;
  double error = 0;
  for (int64_t i = 0; i < before.count(); ++i) {
    const double value = before.values<float>()[i];
    power += value * value;
    error += std::pow(value - after.values<float>()[i], 2);
  }
  // Rows that happen to be exact say nothing of the others, for which more bits are still better.
  constexpr double kLeastShareOfUsual = 0.01;
  const int bits = bit_width(compressed.data.dtype());
  return std::max(power > 0 ? error / power : 0, kLeastShareOfUsual * std::pow(4, -bits));
}

std::vector<double> measure_sensitivities(const language::Parts& model,
                                          std::span<const Candidate> candidates,
                                          CalibrationData& data, const std::string& scratch_folder,
                                          const runtime::SessionOptions& session,
                                          const ProgressCallback& progress) {
  FittedWeights probes(candidates, scratch_folder, session.backend->pool());
  data.feed(LayerwiseFitter(probes, LayerwiseFitter::Inputs::exact, session, progress),
            CalibrationData::Amount::few);
  std::vector<double> sensitivities;
  for (const Candidate& candidate : candidates) {
    report_progress(progress,
                    {"measuring layers", std::ssize(sensitivities), std::ssize(candidates)});
    const CompressedWeight* probe = probes.result_for(candidate.weight);
    if (probe == nullptr) {
      sensitivities.push_back(0);
      continue;
    }
    const ir::Constant changed = decoded(*probe, candidate.weight, session);
    sensitivities.push_back(data.distance_of(with_weight(model, candidate.weight, changed)) /
                            distortion_of(candidate, candidate.scheme, session));
  }
  fill_in_unknown(sensitivities);
  return sensitivities;
}

}  // namespace russet::optimize
