#include "runtime/classic_stage.h"

#include "classic/forest.h"
#include "classic/models.h"

namespace russet::runtime {
namespace {

class ClassicStage final : public Stage {
 public:
  ClassicStage(const ir::ClassicParameters& parameters, const Interface& interface,
               const StageSetup& setup)
      : Stage(interface, *setup.options.backend), parameters_(parameters) {
    if (const auto* trees = std::get_if<ir::TreeEnsemble>(&parameters.model))
      forest_.emplace(*trees);
  }

  Features run(const Features& inputs, const RunContext& context) const override {
    Batch row;
    for (const FeatureDescription& input : interface_.inputs) {
      const auto found = inputs.find(input.name);
      if (found != inputs.end()) row.emplace(input.name, std::vector{found->second});
    }
    const Batch results = run_batch(row, 1, context);
    Features outputs;
    for (const FeatureDescription& output : interface_.outputs) {
      outputs.emplace(output.name, classic::row_of(results.at(output.name), 0, output));
    }
    return outputs;
  }

  Batch run_batch(const Batch& inputs, int64_t rows, const RunContext& /*context*/) const override {
    const classic::Job job{interface_, inputs, rows, backend_.pool()};
    const auto run_one = [&]<typename Kind>(const Kind& model) {
      if constexpr (std::is_same_v<Kind, ir::TreeEnsemble>) {
        return forest_.value().run(job);
      } else {
        return classic::run(model, job);
      }
    };
    return std::visit(run_one, parameters_.model);
  }

 private:
  const ir::ClassicParameters& parameters_;
  std::optional<classic::Forest> forest_;
};

}  // namespace

std::unique_ptr<Stage> make_classic_stage(const ir::ClassicParameters& parameters,
                                          const Interface& interface, const StageSetup& setup) {
  return std::make_unique<ClassicStage>(parameters, interface, setup);
}

}  // namespace russet::runtime
