#include "runtime/stage.h"

#include <utility>

#include "base/fail.h"
#include "runtime/features.h"
#include "runtime/program_stage.h"
#include "runtime/suppression_stage.h"

namespace russet::runtime {
namespace {

class PipelineStage final : public Stage {
 public:
  PipelineStage(const ir::Pipeline& pipeline, const Interface& interface, const StageSetup& setup)
      : Stage(interface, *setup.options.backend) {
    for (const ir::Model& model : pipeline.stages) {
      stages_.push_back(make_stage(model, model.description.interface_of({}), setup));
    }
  }

  Features run(const Features& inputs, const RunContext& context) const override {
    Features features = inputs;
    for (const auto& stage : stages_) {
      for (auto& [name, feature] : stage->run(features, context)) {
        features.insert_or_assign(name, std::move(feature));
      }
    }
    Features outputs;
    for (const FeatureDescription& output : interface_.outputs) {
      require(features.contains(output.name), "no stage gives the output '{}'", output.name);
      outputs.insert(features.extract(output.name));
    }
    return outputs;
  }

 private:
  std::vector<std::unique_ptr<Stage>> stages_;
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

std::unique_ptr<Stage> make_stage(const ir::Model& model, const Interface& interface,
                                  const StageSetup& setup) {
  if (const auto* program = std::get_if<ir::Program>(&model.body)) {
    return std::make_unique<ProgramStage>(ir::function_of(*program, interface), interface, setup);
  }
  if (const auto* pipeline = std::get_if<ir::Pipeline>(&model.body)) {
    return std::make_unique<PipelineStage>(*pipeline, interface, setup);
  }
  if (const auto* suppression = std::get_if<ir::NonMaximumSuppression>(&model.body)) {
    return std::make_unique<SuppressionStage>(*suppression, interface, setup);
  }
  ir::refuse(std::get<ir::ForeignModel>(model.body), "run");
}

}  // namespace russet::runtime
