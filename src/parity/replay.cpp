#include <algorithm>
#include <map>

#include "analysis/difference.h"
#include "analysis/sample_runner.h"
#include "base/fail.h"
#include "base/paths.h"
#include "data/array_reader.h"
#include "data/result_file.h"
#include "formats/model_file.h"
#include "formats/model_folder.h"
#include "parity/probes.h"
#include "parity/recording.h"

namespace russet::parity {
namespace {

constexpr std::string_view kUnits[] = {"CPU_ONLY", "CPU_AND_GPU", "CPU_AND_NE", "ALL"};

bool exists(const std::string& path) { return kind_of(path) != PathKind::missing; }

std::string text_in(const std::string& path) {
  return at_place({.file = path}, [&] { return std::string(formats::map_file(path).text); });
}

Tensor row_of(const std::vector<double>& values) {
  return Tensor::of<double>({std::ssize(values)}, values);
}

Tensor flattened(const Tensor& tensor) {
  const Tensor wide = tensor.as(DType::fp64);
  return Tensor::of<double>({wide.count()}, wide.values<double>());
}

/// As the script stores an output: scores by their sorted labels, and a text as its bytes.
Tensor as_numbers(const Feature& output) {
  std::vector<double> values;
  if (const auto* text = std::get_if<std::string>(&output)) {
    for (const char byte : *text) values.push_back(static_cast<unsigned char>(byte));
  } else if (const auto* scores = std::get_if<Scores>(&output)) {
    const auto sort = [&]<typename Label>(const std::vector<Label>& labels) {
      std::map<Label, double> sorted;
      for (size_t i = 0; i < labels.size(); ++i) sorted[labels[i]] = scores->values.at(i);
      for (const auto& [label, score] : sorted) values.push_back(score);
    };
    std::visit(sort, scores->labels);
  } else {
    return flattened(data::to_tensor(output));
  }
  return row_of(values);
}

/// What one compute unit gave, against what Russet gives.
class UnitComparison {
 public:
  UnitComparison(const std::string& of_case, std::string_view unit, size_t outputs)
      : unit_(unit), folder_(fmt::format("{}/results/{}", of_case, unit)), differences_(outputs) {
    const std::string failure = folder_ + "/error.txt";
    if (exists(failure)) error_ = "Core ML failed: " + text_in(failure);
  }

  void add(int64_t sample, size_t position, const Feature& ours) {
    if (!error_.empty()) return;
    const std::string path = fmt::format("{}/{}-{}.npy", folder_, sample, position);
    const Tensor theirs = at_place({.file = path}, [&] {
      return flattened(data::ArrayReader([&] { return open_stream(path); }).read_whole());
    });
    const Tensor numbers = as_numbers(ours);
    if (std::holds_alternative<std::string>(ours) || std::holds_alternative<int64_t>(ours)) {
      // A label is right or wrong, and has no size.
      const bool is_same = std::ranges::equal(theirs.values<double>(), numbers.values<double>());
      return differences_[position].add(row_of({1}), row_of({is_same ? 1.0 : 0.0}));
    }
    differences_[position].add(theirs, numbers);
  }

  ParityResult result(const Interface& interface, double min_snr) const {
    ParityResult result{.unit = std::string(unit_), .error = error_};
    std::optional<double> lowest;
    for (size_t i = 0; i < differences_.size() && result.error.empty(); ++i) {
      const std::string& name = interface.outputs[i].name;
      const std::optional<Distance> distance = differences_[i].distance();
      if (!distance)
        return {.unit = result.unit, .error = fmt::format("'{}' has another size", name)};
      const double snr = std::min(distance->snr, distance->median_snr);
      if (lowest && *lowest <= snr) continue;
      lowest = snr;
      result = {{},
                {},
                result.unit,
                snr >= min_snr,
                name,
                distance->snr,
                distance->median_snr,
                distance->worst_snr};
    }
    return result;
  }

 private:
  std::string_view unit_;
  std::string folder_;
  std::string error_;
  std::vector<analysis::Difference> differences_;
};

std::vector<ParityResult> replay_case(const std::string& folder, runtime::SessionOptions session,
                                      const ReplayOptions& options) {
  session.function = text_in(folder + "/function.txt");
  const std::string single_file = folder + "/model.mlmodel";
  const ir::Model model = formats::read_model(
      exists(single_file) ? single_file : folder + "/model.mlpackage", {}, options.progress);
  const Interface& interface = model.description.interface_of(session.function);
  // Otherwise every function that fits would run.
  session.function = interface.function;
  std::vector<UnitComparison> units;
  for (const std::string_view unit : kUnits)
    units.emplace_back(folder, unit, interface.outputs.size());

  const std::unique_ptr<SampleSource> samples = open_samples(folder + "/samples");
  samples->prepare(interface);
  analysis::SampleRunner runner(model, session);
  for (int64_t count = 0; const std::optional<Sample> sample = samples->next(); ++count) {
    const Features outputs =
        runner.run(*sample, nullptr, options.progress, {"replaying", count, samples->size()})
            .at(interface.function);
    for (size_t i = 0; i < interface.outputs.size(); ++i) {
      for (UnitComparison& unit : units) unit.add(count, i, outputs.at(interface.outputs[i].name));
    }
  }
  std::vector<ParityResult> results;
  results.reserve(units.size());
  for (const UnitComparison& unit : units)
    results.push_back(unit.result(interface, options.min_snr));
  return results;
}

}  // namespace

ParityReport replay(const std::string& folder, const runtime::SessionOptions& session,
                    const ReplayOptions& options) {
  if (!exists(folder + "/cases")) {
    throw Error(ErrorCode::bad_data, "this is no folder from russet parity record",
                {.file = folder});
  }
  if (!exists(folder + "/machine.txt")) {
    throw Error(ErrorCode::bad_data, "it has no results yet; run its run_on_mac.py on a Mac",
                {.file = folder});
  }
  ParityReport report{.machine = text_in(folder + "/machine.txt")};
  const auto add = [&](std::string_view name, std::string_view question) {
    for (ParityResult& result :
         replay_case(fmt::format("{}/cases/{}", folder, name), session, options)) {
      result.name = name;
      result.question = question;
      report.results.push_back(std::move(result));
    }
  };
  add(kUsersCase, {});
  report.passed = std::ranges::all_of(report.results, &ParityResult::agrees);
  for (const Probe& probe : all_probes()) {
    // An older release recorded fewer.
    if (exists(fmt::format("{}/cases/{}", folder, probe.name))) add(probe.name, probe.question);
  }
  return report;
}

}  // namespace russet::parity
