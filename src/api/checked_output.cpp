#include "api/checked_output.h"

#include "base/paths.h"
#include "base/staged_output.h"
#include "check/checker.h"
#include "check/load_gate.h"
#include "formats/model_file.h"
#include "formats/neural_network/upgrade.h"
#include "formats/package_writer.h"
#include "ir/editing.h"
#include "ir/names.h"
#include "ir/stages.h"
#include "russet/internal/reports.h"

namespace russet {
namespace {

[[noreturn]] void refuse_to_write(const std::string& source, const Finding& failure) {
  throw Error(
      ErrorCode::unsupported,
      "nothing was written, since the result might not load on a device: " + summary_of(failure),
      {.file = source});
}

}  // namespace

std::optional<std::string> load_warning(const ir::Model& model) {
  const std::vector<Finding> failures = rules::Checker::load_failures(model, Level::error);
  if (failures.empty()) return std::nullopt;
  return fmt::format("this model would not load on a device: {}; see russet check",
                     summary_of(failures[0]));
}

std::optional<std::string> load_warning(const std::string& model) {
  return load_warning(formats::read_model(model));
}

ir::Model as_written(const ir::Model& model) {
  ir::Model written = formats::described_as_programs(model);
  ir::edit_each_stage(written,
                      [](const std::string&, ir::Model& stage) { stage.lowered_from = {}; });
  return written;
}

void check_package_output(const std::string& output, const std::string& model,
                          const SampleSource* samples) {
  if (!name_of(output).ends_with(".mlpackage")) {
    fail(ErrorCode::bad_argument, "the output's name must end in .mlpackage, unlike '{}'", output);
  }
  check_output_is_apart(output, model);
  if (samples != nullptr && !samples->path().empty())
    check_output_is_apart(output, samples->path());
}

void require_valid_when_written(const ir::Model& model) {
  ir::Model written = at_place({.file = model.path}, [&] { return as_written(model); });
  // The passes may yet raise the version.
  ir::edit_each_stage(written, [](const std::string&, ir::Model& stage) {
    stage.specification_version = static_cast<int>(ir::Opset::ios26);
  });
  for (const Finding& violation : rules::Checker::violations(written)) {
    refuse_to_write(model.path, violation);
  }
}

void write_checked_package(ir::Model model, const std::string& folder,
                           const ProgressCallback& progress, Violations violations) {
  const std::string source = model.path;
  const MappedFiles files = model.files;
  ir::edit_each_function(
      model, [](const std::string&, ir::Function& function) { ir::read_every_input(function); });
  formats::write_package(std::move(model), folder, progress);
  files.check_unchanged();
  const ir::Model written = formats::read_model(folder);
  if (violations == Violations::refuse) {
    for (const Finding& each : rules::Checker::violations(written)) refuse_to_write(source, each);
  }
  const std::optional<Finding> failure = rules::new_load_failure(written, [&] {
    std::vector<rules::Original> originals;
    for (const formats::Contents::Part& part : formats::read_contents(source).parts)
      originals.push_back({part.model, as_written(part.model)});
    return originals;
  });
  if (failure) refuse_to_write(source, *failure);
}

ir::Model read_back(const std::string& folder, const Description& original) {
  ir::Model written = formats::read_model(folder);
  ir::restore_feature_names(written, original);
  if (std::holds_alternative<ir::Pipeline>(written.body)) {
    written.description.interfaces[0].function = original.interfaces[0].function;
  }
  return written;
}

}  // namespace russet
