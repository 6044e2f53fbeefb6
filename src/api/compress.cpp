#include "russet/compress.h"

#include <algorithm>
#include <set>

#include "api/backends.h"
#include "api/checked_output.h"
#include "api/conclusion.h"
#include "api/inputs.h"
#include "api/model_bundle.h"
#include "api/network_upgrade.h"
#include "base/file_writer.h"
#include "base/heartbeat.h"
#include "base/paths.h"
#include "base/report_progress.h"
#include "base/staged_output.h"
#include "base/stopwatch.h"
#include "check/checker.h"
#include "formats/neural_network/upgrade.h"
#include "formats/package_writer.h"
#include "ir/names.h"
#include "ir/stages.h"
#include "optimize/recipe/account.h"
#include "optimize/recipe/resolve.h"
#include "optimize/search/budget.h"
#include "optimize/search/compression.h"
#include "optimize/weights/footprint.h"
#include "optimize/weights/shared_copies.h"
#include "russet/internal/text.h"
#include "tasks/task_comparer.h"

namespace russet {
namespace {

using Data = std::unique_ptr<optimize::CalibrationData>;
using OpenData = std::function<Data(const language::Parts&, const runtime::SessionOptions&,
                                    const CompressOptions&)>;

language::Parts read_programs(const std::string& path, const ProgressCallback& progress) {
  language::Parts parts(path, progress);
  for (const ir::Model& part : parts.models) {
    at_place({.file = part.path}, [&] { ir::require_program(part, "compress"); });
    require_valid_when_written(part);
  }
  return parts;
}

std::string minimum_os_of(const language::Parts& parts) {
  const auto newest = std::ranges::max_element(parts.models, {}, &ir::Model::specification_version);
  return std::string(ir::minimum_os(newest->specification_version));
}

/// What `check` has against the forms of the weights, once for each rule.
std::vector<std::string> weight_warnings(const language::Parts& parts) {
  const rules::Checker checker({});
  std::set<std::string> warnings;
  for (const ir::Model& part : parts.models) {
    for (const rules::Hit& hit : checker.find(part, nullptr)) {
      if (hit.op == nullptr || !hit.op->is_constexpr()) continue;
      warnings.insert(
          fmt::format("{} ({}); {}", hit.finding.cause, hit.finding.rule, hit.finding.remedy));
    }
  }
  return {warnings.begin(), warnings.end()};
}

bool asks_only_for_agreement(const CompressOptions& options) {
  return options.min_agreement && !options.bits && !options.size && !options.palettize.is_on() &&
         !options.prune.is_on() && options.weights == WeightFormat::none &&
         options.config.empty() && !options.fp16 && !options.decompress;
}

double agreement_in(const std::optional<CompressLoss>& loss) {
  if (!loss) fail(ErrorCode::bad_data, "a minimum agreement needs data enough to hold some out");
  return loss->kl_mean ? loss->outputs.at(0).agreement.value()
                       : tasks::agreement_for_gate(loss->task);
}

/// The mean bits of a weight that a search for an agreement tries.
constexpr double kBitsToTry[] = {2.5, 3.25, 4.25, 5, 5.75, 6.5, 8.5, 12};

/// One call of compress(). Nothing is staged until it is about to be written, so that a kill during
/// the long work before leaves nothing behind.
class Compression {
 public:
  Compression(const std::string& model, const std::string& output, const CompressOptions& options,
              const std::vector<std::string>& inputs)
      : options_(options),
        heartbeat_(options_.progress),
        searches_(asks_only_for_agreement(options)),
        output_(output),
        session_(api::open_backend({.threads = options.threads, .device = options.device})),
        parts_(read_programs(model, options_.progress)),
        bundle_(parts_, model, output) {
    api::check_apart_from(output, inputs);
    api::check_apart_from(output, parts_.layout.parts);
    stage_output();
    tasks::check_min_agreement(options.min_agreement);
    if (searches_) options_.bits = kBitsToTry[0];
    if (!options_.bits && !options_.size) return;
    report_.config = options.save_config;
    if (report_.config.empty()) {
      const std::string name = name_of(output);
      const std::string stem = name.substr(0, name.rfind(".mlpackage"));
      report_.config = output.substr(0, output.rfind(name)) + stem + ".config.yaml";
    }
    api::check_apart_from(report_.config, inputs);
    require_argument(!is_within(absolute_path(report_.config), absolute_path(output)),
                     "the config must be saved outside the output");
    stage_config();
  }

  /// `screen` is the source of the samples that `open_data` reads, or null.
  CompressReport run(const OpenData& open_data, analysis::SampleScreen* screen = nullptr) && {
    require_argument(open_data || !options_.min_agreement,
                     "a minimum agreement needs sample data or a text");
    optimize::Recipe recipe = optimize::resolve(options_, parts_.models, open_data != nullptr);
    report_.bytes_before = bundle_.source_bytes();
    report_.minimum_os_before = minimum_os_of(parts_);
    // This also keeps the files mapped, so that an overwrite is noticed however late it comes.
    const language::Parts original = parts_;
    upgrade(recipe, screen);
    optimize::Outcomes outcomes =
        optimize::prepare_parts(parts_.models, optimize::by_part(recipe, parts_.models),
                                *session_.backend, options_.progress);

    if (open_data) std::ranges::for_each(parts_.models, optimize::share_copies_between_functions);
    const Data data = open_data ? open_data(parts_, session_, options_) : nullptr;
    std::string config;
    if (!report_.config.empty()) {
      config = searches_ ? find_budget(recipe, *data, original) : spend_budget(recipe, *data);
      recipe = optimize::resolve_config(config, parts_.models);
    }
    const std::vector<optimize::Recipe> recipes = optimize::by_part(recipe, parts_.models);
    optimize::EncodedWeights fitted;
    if (data) {
      fitted = optimize::fit_weights(parts_.models, recipes, *data, parent_of(output_), session_,
                                     options_.progress);
      report_.samples = data->count();
    }
    // The data goes on pointing at the models that it was opened for.
    std::vector<ir::Model> result = data ? parts_.models : std::move(parts_.models);
    std::ranges::move(
        optimize::compress_parts(result, recipes, fitted, *session_.backend, options_.progress),
        std::back_inserter(outcomes));
    report_.ops = optimize::compress_outcomes(outcomes);
    report_.not_done = optimize::unmet_requests(recipe, outcomes);
    report_.worst_layers = optimize::worst_layers(outcomes);

    StagedOutput staged = stage_output();
    bundle_.write(staged.path(), [&](size_t part, const std::string& folder) {
      write_checked_package(std::move(result[part]), folder, options_.progress);
    });
    language::Parts written = describe(staged.path());
    ir::restore_feature_names(written.models[0], original.models[0].description);
    if (data) report_.loss = data->measure(original, written, options_.judging);
    conclude(recipe, screen);
    if (options_.min_agreement && agreement_in(report_.loss) < *options_.min_agreement) {
      report_.missed =
          fmt::format("an agreement of {} is not met: at {:.2f} bits a weight it is {}",
                      format_share(*options_.min_agreement), report_.bits_per_weight,
                      format_share(agreement_in(report_.loss)));
      report_.config.clear();
    } else {
      publish(staged, config);
    }
    report_.seconds = stopwatch_.seconds();
    return std::move(report_);
  }

 private:
  // Each throws if the destination cannot be written.
  StagedOutput stage_output() const {
    return {output_, StagedOutput::Kind::folder, options_.force, bundle_.names()};
  }
  StagedOutput stage_config() const {
    return {report_.config, StagedOutput::Kind::file, options_.force};
  }

  void upgrade(const optimize::Recipe& recipe, analysis::SampleScreen* screen) {
    for (ir::Model& model : parts_.models) {
      if (recipe.has(optimize::Step::fp16)) {
        std::ranges::move(formats::upgrade_notes(model), std::back_inserter(report_.cautions));
        continue;
      }
      std::vector<Sample> first;
      if (screen != nullptr && formats::holds_lowered(model)) {
        screen->prepare(ir::with_states_of_stages(model, model.description.interface_of({})));
        first = screen->first();
      }
      model = api::upgrade_networks(model, first, session_, options_.progress, report_.cautions);
    }
  }

  void conclude(const optimize::Recipe& recipe, const analysis::SampleScreen* screen) {
    const bool should_shrink = !recipe.has(optimize::Step::decompress);
    api::Findings findings{.remedy = "more bits or smaller groups, or a budget with --bits",
                           .screen = screen,
                           .should_shrink = should_shrink};
    if (const std::optional<CompressLoss>& loss = report_.loss) {
      findings.judgement = loss->kl_mean ? analysis::judge_text(*loss->kl_mean)
                                         : tasks::judge(loss->outputs, loss->task);
      findings.measured_on =
          format_count(loss->samples, loss->kl_mean ? "held-out window" : "held-out sample");
    }
    api::conclude(report_, std::move(findings));
  }

  std::string spend_budget(const optimize::Recipe& recipe, optimize::CalibrationData& data) const {
    optimize::BudgetSearch search(parts_, optimize::by_part(recipe, parts_.models), options_,
                                  session_);
    int64_t other_bytes = 0;
    if (options_.size) {
      const StagedOutput trial = stage_output();
      std::vector<ir::Model> hollow = search.hollow_models();
      bundle_.write(trial.path(), [&](size_t part, const std::string& folder) {
        formats::write_package(std::move(hollow[part]), folder, options_.progress);
      });
      other_bytes = size_on_disk(trial.path());
    }
    return search.choose(other_bytes, data, parent_of(output_), options_.progress);
  }

  /// The config for the fewest bits that meet the agreement, or else for the most.
  std::string find_budget(const optimize::Recipe& recipe, optimize::CalibrationData& data,
                          const language::Parts& original) {
    // Without a task or evidence, this throws before the long work.
    agreement_in(data.measure(original, parts_, options_.judging));
    optimize::BudgetSearch search(parts_, optimize::by_part(recipe, parts_.models), options_,
                                  session_);
    const auto config_for = [&](double bits) {
      options_.bits = search.mean_bits_with(bits);
      return search.choose(0, data, parent_of(output_), options_.progress);
    };
    const auto misses = [&](double bits) {
      const std::vector<optimize::Recipe> recipes = optimize::by_part(
          optimize::resolve_config(config_for(bits), parts_.models), parts_.models);
      language::Parts trial = parts_;
      optimize::compress_parts(
          trial.models, recipes,
          optimize::fit_weights(parts_.models, recipes, data, parent_of(output_), session_,
                                options_.progress),
          *session_.backend, options_.progress);
      return agreement_in(data.measure(original, trial, options_.judging)) < options_.min_agreement;
    };
    return config_for(
        *std::partition_point(std::begin(kBitsToTry), std::end(kBitsToTry) - 1, misses));
  }

  /// Reads back what was written, and reports on that.
  language::Parts describe(const std::string& folder) {
    language::Parts written = bundle_.read(folder);
    report_.bytes_after = size_on_disk(folder);
    if (options_.size && report_.bytes_after > *options_.size) {
      report_.not_done.push_back(
          fmt::format("the size was passed by {} bytes", report_.bytes_after - *options_.size));
    }
    report_.minimum_os_after = minimum_os_of(written);
    report_.warnings = weight_warnings(written);
    const optimize::Footprint footprint = optimize::footprint_of(written.models);
    if (footprint.elements > 0) {
      report_.bits_per_weight =
          8 * static_cast<double>(footprint.bytes) / static_cast<double>(footprint.elements);
    }
    return written;
  }

  void publish(StagedOutput& staged, const std::string& config) const {
    report_progress(options_.progress, {.stage = "saving"});
    if (config.empty()) return staged.publish();
    StagedOutput file = stage_config();
    write_file(file.path(), config);
    staged.publish();
    file.publish();
  }

  const Stopwatch stopwatch_;
  CompressOptions options_;
  const Heartbeat heartbeat_;
  /// Whether `options_.bits` are to be found.
  const bool searches_;
  const std::string& output_;
  const runtime::SessionOptions session_;
  language::Parts parts_;
  const api::ModelBundle bundle_;
  CompressReport report_;
};

}  // namespace

CompressReport compress(const std::string& model, const std::string& output,
                        const CompressOptions& options) {
  require_argument(options.max_samples == 0, "a number of samples needs sample data or a text");
  return Compression(model, output, options, {model, options.config}).run({});
}

CompressReport compress(const std::string& model, SampleSource* samples, const std::string& output,
                        const CompressOptions& options) {
  if (samples == nullptr) return compress(model, output, options);
  analysis::SampleScreen screen(*samples, analysis::SampleScreen::Wild::leave_out);
  const OpenData open_data = [&](auto& parts, auto& session, auto& chosen) {
    return optimize::open_calibration_samples(parts, screen, chosen.max_samples, session,
                                              chosen.progress);
  };
  return Compression(model, output, options, {model, options.config, samples->path()})
      .run(open_data, &screen);
}

CompressReport compress_text(const std::string& model, const Text& text, const std::string& output,
                             const CompressOptions& options) {
  Text limited = text;
  if (limited.max_samples == 0) limited.max_samples = options.max_samples;
  return Compression(model, output, options, {model, options.config, text.path, text.tokenizer})
      .run([&](auto& parts, auto& session, auto& chosen) {
        return optimize::open_calibration_text(parts, limited, session, chosen.progress);
      });
}

}  // namespace russet
