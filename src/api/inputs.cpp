#include "api/inputs.h"

#include "base/fail.h"
#include "base/staged_output.h"
#include "formats/custom_code.h"
#include "formats/model_file.h"
#include "ir/stages.h"

namespace russet::api {

ir::Model read_program(const std::string& path, const std::string& function,
                       std::string_view action, const ProgressCallback& progress) {
  return at_place({.file = path}, [&] {
    ir::Model model = formats::read_model(path, function, progress);
    model.description.interface_of(function);
    ir::require_program(model, action);
    // Passes edit the program, and the others that it could become would not follow.
    ir::edit_each_stage(model,
                        [](const std::string&, ir::Model& stage) { stage.other_ranks.reset(); });
    return model;
  });
}

ir::Model read_to_run(const std::string& path, const ModelOptions& options,
                      const ProgressCallback& progress) {
  return at_place({.file = path}, [&] {
    ir::Model model = formats::read_model(path, options.function, progress);
    if (options.from_stage != 0) ir::drop_stages_before(model, options.from_stage);
    formats::supply_custom_code(model, options.custom);
    return model;
  });
}

void check_apart_from(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (!input.empty()) check_output_is_apart(output, input);
  }
}

}  // namespace russet::api
