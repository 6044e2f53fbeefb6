#include "runtime/stage.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "classic/columns.h"
#include "ir/custom_code.h"
#include "runtime/classic_stage.h"
#include "runtime/features.h"
#include "runtime/network_stage.h"
#include "runtime/program_stage.h"
#include "runtime/suppression_stage.h"

namespace russet::runtime {
namespace {

class PipelineStage final : public Stage {
 public:
  PipelineStage(const ir::Pipeline& pipeline, const Interface& interface, const StageSetup& setup)
      : Stage(interface, *setup.options.backend) {
    for (const ir::Model& model : pipeline.stages) {
      if (const auto* foreign = std::get_if<ir::ForeignModel>(&model.body);
          foreign && !foreign->stand_in) {
        const size_t number = pipeline.dropped_stages + stages_.size() + 1;
        refuse_stage(*foreign, number, &model == &pipeline.stages.back());
      }
      stages_.push_back(make_stage(model, model.description.interface_of({}), setup));
    }
  }

  Features run(const Features& inputs, const RunContext& context) const override {
    return run_each(inputs, [&](const Stage& stage, const Features& known) {
      return stage.run(known, context);
    });
  }

  Batch run_batch(const Batch& inputs, int64_t rows, const RunContext& context) const override {
    return run_each(inputs, [&](const Stage& stage, const Batch& known) {
      return stage.run_batch(known, rows, context);
    });
  }

 private:
  [[noreturn]] static void refuse_stage(const ir::ForeignModel& model, size_t number,
                                        bool is_last) try {
    ir::refuse(model, "run");
  } catch (const Error& error) {
    const std::string remedy =
        fmt::format("; give its outputs as the data, with --from-stage {}", number + 1);
    fail(error.code(), "stage {}: {}{}", number, error.message(),
         is_last || model.is_malformed ? "" : remedy);
  }

  template <typename Values, typename Run>
  Values run_each(Values known, const Run& run) const {
    for (const auto& stage : stages_) {
      for (auto& [name, value] : run(*stage, known)) known.insert_or_assign(name, std::move(value));
    }
    Values outputs;
    for (const FeatureDescription& output : interface_.outputs) {
      require(known.contains(output.name), "no stage gives the output '{}'", output.name);
      outputs.insert(known.extract(output.name));
    }
    return outputs;
  }

  std::vector<std::unique_ptr<Stage>> stages_;
};

/// Observers know nothing of the linked model's functions, so it runs unobserved.
class LinkedStage final : public Stage {
 public:
  LinkedStage(const ir::Model& target, const Interface& interface, const StageSetup& setup)
      : Stage(interface, *setup.options.backend) {
    SessionOptions options = setup.options;
    options.caching.reset();
    stage_ = make_stage(target, target.description.interface_of({}), {options, Watch()});
    for (const FeatureDescription& output : interface.outputs)
      stage_->output_names().index_of(output.name);
  }

  Features run(const Features& inputs, const RunContext& context) const override {
    RunContext unobserved = context;
    unobserved.observer = nullptr;
    Features outputs = stage_->run(inputs, unobserved);
    std::erase_if(outputs, [&](const auto& output) {
      return std::ranges::count(interface_.outputs, output.first, &FeatureDescription::name) == 0;
    });
    return outputs;
  }

 private:
  std::unique_ptr<Stage> stage_;
};

class CustomStage final : public Stage {
 public:
  CustomStage(const ir::CustomCode& code, const Interface& interface, const StageSetup& setup)
      : Stage(interface, *setup.options.backend), code_(code) {}

  Features run(const Features& inputs, const RunContext& /*context*/) const override {
    std::vector<Feature> given;
    for (const FeatureDescription& input : interface_.inputs) {
      const auto found = inputs.find(input.name);
      if (found == inputs.end()) fail(ErrorCode::bad_data, "the input '{}' is missing", input.name);
      given.push_back(found->second);
    }
    std::vector<Feature> results = code_.call(std::move(given), interface_.outputs.size());
    Features outputs;
    for (size_t i = 0; i < results.size(); ++i) {
      const FeatureDescription& output = interface_.outputs[i];
      outputs[output.name] =
          classic::row_of(classic::column_of({std::move(results[i])}), 0, output);
    }
    return outputs;
  }

 private:
  const ir::CustomCode& code_;
};

class SuppressionStage final : public Stage {
 public:
  SuppressionStage(const ir::NonMaximumSuppression& suppression, const Interface& interface,
                   const StageSetup& setup)
      : Stage(interface, *setup.options.backend), suppression_(suppression) {}

  Features run(const Features& inputs, const RunContext& /*context*/) const override {
    return suppress(suppression_, interface_, inputs);
  }

 private:
  const ir::NonMaximumSuppression& suppression_;
};

}  // namespace

void Stage::run_into(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                     const RunContext& context) const {
  Features features;
  for (const InputBuffer& input : inputs) features.emplace(input.name, Tensor::copy_of(input.view));
  const Features results = run(features, context);
  for (const OutputBuffer& output : outputs) {
    const auto* array = std::get_if<Tensor>(&results.at(std::string(output.name)));
    if (array == nullptr) fail(ErrorCode::bad_argument, "'{}' is not an array", output.name);
    copy_output(array->view(), output.view, output.name, backend_);
  }
}

Batch Stage::run_batch(const Batch& inputs, int64_t rows, const RunContext& context) const {
  std::map<std::string, std::vector<Feature>> results;
  for (int64_t row = 0; row < rows; ++row) {
    Features given;
    for (const FeatureDescription& input : interface_.inputs) {
      const auto found = inputs.find(input.name);
      if (found != inputs.end())
        given.emplace(input.name, classic::row_of(found->second, row, input));
    }
    for (auto& [name, output] : run(given, context)) results[name].push_back(std::move(output));
  }
  Batch outputs;
  for (auto& [name, values] : results) {
    outputs.emplace(name, classic::column_of(std::move(values), !interface_.label_output.empty()));
  }
  return outputs;
}

std::unique_ptr<Stage> make_stage(const ir::Model& model, const Interface& interface,
                                  const StageSetup& setup) {
  if (const auto* program = std::get_if<ir::Program>(&model.body)) {
    if (model.other_ranks) return make_network_stage(model, interface, setup);
    return std::make_unique<ProgramStage>(ir::function_of(*program, interface), interface, setup);
  }
  if (const auto* pipeline = std::get_if<ir::Pipeline>(&model.body)) {
    return std::make_unique<PipelineStage>(*pipeline, interface, setup);
  }
  if (const auto* suppression = std::get_if<ir::NonMaximumSuppression>(&model.body)) {
    return std::make_unique<SuppressionStage>(*suppression, interface, setup);
  }
  if (const auto* classic = std::get_if<ir::ClassicModel>(&model.body)) {
    return make_classic_stage(*classic->parameters, interface, setup);
  }
  if (const auto* linked = std::get_if<ir::LinkedModel>(&model.body)) {
    return std::make_unique<LinkedStage>(*linked->target, interface, setup);
  }
  const auto& foreign = std::get<ir::ForeignModel>(model.body);
  if (!foreign.stand_in) ir::refuse(foreign, "run");
  return std::make_unique<CustomStage>(*foreign.stand_in, interface, setup);
}

}  // namespace russet::runtime
