#include "russet/compress.h"

#include "api/backends.h"
#include "api/checked_output.h"
#include "api/inputs.h"
#include "base/heartbeat.h"
#include "base/paths.h"
#include "base/report_progress.h"
#include "base/staged_output.h"
#include "base/stopwatch.h"
#include "optimize/passes.h"
#include "optimize/recipe/account.h"
#include "optimize/recipe/resolve.h"

namespace russet {

CompressReport compress(const std::string& model, const std::string& output,
                        const CompressOptions& options) {
  CompressOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  const Stopwatch stopwatch;
  check_package_output(output, model, nullptr);
  api::check_apart_from(output, {chosen.config});
  const runtime::SessionOptions session = api::open_backend({.threads = chosen.threads});
  StagedOutput staged(output, StagedOutput::Kind::folder, chosen.force);

  const ir::Model original = api::read_program(model, {}, "compress", chosen.progress);
  const optimize::Recipe recipe = optimize::resolve(chosen, original);
  optimize::Rewritten result =
      optimize::run_passes(original, recipe, {}, *session.backend, chosen.progress);

  CompressReport report{
      .bytes_before = size_on_disk(model),

      .minimum_os_before = std::string(ir::minimum_os(original.specification_version)),
      .minimum_os_after = std::string(ir::minimum_os(result.model.specification_version)),
      .ops = optimize::compress_outcomes(result.outcomes),
      .not_done = optimize::unmet_requests(recipe, result.outcomes)};
  write_checked_package(std::move(result.model), staged.path(), chosen.progress);
  report.bytes_after = size_on_disk(staged.path());
  report_progress(chosen.progress, {.stage = "saving"});
  staged.publish();
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace russet
