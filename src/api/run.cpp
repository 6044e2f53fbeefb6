#include "russet/run.h"

#include <optional>

#include "analysis/sample_runner.h"
#include "analysis/taps.h"
#include "api/backends.h"
#include "api/checked_output.h"
#include "api/inputs.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/paths.h"
#include "base/report_progress.h"
#include "base/stopwatch.h"
#include "data/result_file.h"
#include "data/result_table.h"
#include "data/table.h"
#include "data/text_file.h"
#include "ir/sequences.h"
#include "tasks/picture_folder.h"
#include "tasks/pictures.h"

namespace russet {
namespace {

/// Wherever the options send each sample's results.
class Destinations {
 public:
  Destinations(const RunOptions& options, const std::vector<std::string>& inputs)
      : options_(options) {
    const std::string& output = options.output;
    if (!output.empty()) {
      const bool is_table = data::extension_of(output) == "csv";
      require_argument(is_table || output.ends_with(".npz"),
                       "the output's name must end in .npz or .csv, unlike '{}'", output);
      api::check_apart_from(output, inputs);
      is_table ? void(table_.emplace(output, options.force))
               : void(arrays_.emplace(output, options.force));
    }
    if (options.output_dir.empty()) return;
    api::check_apart_from(options.output_dir, inputs);
    require_argument(
        output.empty() || !is_within(absolute_path(output), absolute_path(options.output_dir)),
        "the output must lie outside the folder of pictures");
    pictures_.emplace(options.output_dir, options.force);
  }

  /// `meaning` is null if no task is recognised.
  void add(const Sample& sample, Features outputs, const Interface& interface,
           const tasks::Meaning* meaning) {
    SampleResult result{sample.name, std::move(outputs)};
    std::optional<tasks::Prediction> prediction;
    if (meaning != nullptr && (table_ || pictures_ || options_.on_sample)) {
      prediction = meaning->read(sample, result.outputs);
      result.found = tasks::found_in(*prediction, *meaning, tasks::frame_of(sample));
    }
    if (pictures_)
      pictures_->add(sample, result.outputs, meaning, prediction ? &*prediction : nullptr);
    if (table_) {
      const bool has_boxes =
          meaning != nullptr && meaning->task == Task::detection && options_.model.tap.empty();
      has_boxes ? table_->add_boxes(sample.name, result.found)
                : table_->add(sample.name, ir::with_collections_as_text(result.outputs, interface));
    }
    if (arrays_) {
      Features named = ir::with_collections_as_text(result.outputs, interface);
      if (options_.names) named.emplace("sample/names", sample.name);
      arrays_->add(named);
    }
    if (options_.on_result) options_.on_result(sample, result.outputs);
    if (options_.on_sample) options_.on_sample(result);
  }

  void publish() {
    if (arrays_) arrays_->publish([&] { report_progress(options_.progress, {.stage = "saving"}); });
    if (table_) table_->publish();
    if (pictures_) pictures_->publish();
  }

 private:
  const RunOptions& options_;
  std::optional<data::ResultFile> arrays_;
  std::optional<data::ResultTable> table_;
  std::optional<tasks::PictureFolder> pictures_;
};

std::vector<Sample> next_rows(SampleSource& samples) {
  constexpr size_t kRowsInBatch = 256;
  std::vector<Sample> rows;
  while (rows.size() < kRowsInBatch) {
    std::optional<Sample> row = samples.next();
    if (!row) break;
    rows.push_back(std::move(*row));
  }
  return rows;
}

}  // namespace

RunReport run(const std::string& model, SampleSource& samples, const RunOptions& options) {
  RunOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  const Stopwatch stopwatch;
  Destinations destinations(chosen, {model, samples.path(), chosen.judging.classes});

  const ir::Model loaded = api::read_to_run(model, chosen.model, chosen.progress);
  const Interface interface = at_place(
      {.file = model}, [&] { return loaded.description.interface_of(chosen.model.function); });
  ModelOptions one_function = chosen.model;
  one_function.function = interface.function;
  const analysis::Taps taps(loaded, chosen.model.tap);
  analysis::SampleRunner runner(loaded, api::open_backend_and_cache(one_function), taps.watch());

  samples.prepare(interface);
  std::optional<tasks::Meaning> meaning;
  Progress progress{"running", 0, samples.size()};
  const auto add = [&](const Sample& sample, Features outputs, analysis::Taps::Recording* tapped) {
    if (progress.done++ == 0)
      meaning = tasks::recognise(loaded, interface, sample, outputs, chosen.judging);
    if (tapped != nullptr) tapped->add_to(outputs);
    destinations.add(sample, std::move(outputs), interface, meaning ? &*meaning : nullptr);
  };
  // Other sources may reuse a sample's memory for the next.
  if (runner.gains_from_batches() && data::is_table_name(samples.path())) {
    for (std::vector<Sample> rows; !(rows = next_rows(samples)).empty();) {
      std::vector<Features> outputs = runner.run_batch(rows, chosen.progress, progress);
      for (size_t i = 0; i < rows.size(); ++i) add(rows[i], std::move(outputs[i]), nullptr);
    }
  } else {
    while (const std::optional<Sample> sample = samples.next()) {
      analysis::Taps::Recording tapped(taps);
      add(*sample,
          runner.run(*sample, tapped.observer(), chosen.progress, progress).at(interface.function),
          &tapped);
    }
  }
  if (progress.done == 0) fail(ErrorCode::bad_data, "there are no samples");
  report_progress(chosen.progress, progress);

  destinations.publish();
  return {progress.done, stopwatch.seconds(), load_warning(loaded),
          meaning ? std::optional(meaning->describe()) : std::nullopt};
}

}  // namespace russet
