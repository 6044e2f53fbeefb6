#include "russet/parity.h"

#include <cmath>

#include "api/backends.h"
#include "api/checked_output.h"
#include "api/inputs.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/paths.h"
#include "base/staged_output.h"
#include "formats/model_file.h"
#include "formats/model_folder.h"
#include "formats/package_writer.h"
#include "parity/recording.h"

namespace russet {

int64_t record_parity(const std::string& model, SampleSource& samples, const std::string& output,
                      const RecordOptions& options) {
  RecordOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  require_argument(chosen.max_samples > 0, "the most samples must be 1 or more, not {}",
                   chosen.max_samples);
  api::check_apart_from(output, {model, samples.path()});
  StagedOutput staged(output, StagedOutput::Kind::folder, chosen.force,
                      parity::names_in_recording());

  ir::Model loaded = api::read_program(model, chosen.function, "run", chosen.progress);
  samples.prepare(
      at_place({.file = model}, [&] { return loaded.description.interface_of(chosen.function); }));
  const bool is_program = std::holds_alternative<ir::Program>(loaded.body);
  const std::string stem =
      parity::add_case(staged.path(), parity::kUsersCase,
                       is_program ? loaded.description.interface_of(chosen.function).function : "");
  // The Mac must run the user's own file where it can, and not Russet's reading of it.
  const std::string name = name_of(model);
  if (name.ends_with(".mlpackage") || name.ends_with(".mlmodel")) {
    formats::copy_item(formats::ModelFolder(parent_of(real_path(model))), name_of(real_path(model)),
                       stem + name.substr(name.rfind('.')));
  } else {
    write_checked_package(std::move(loaded), stem + ".mlpackage", chosen.progress);
  }
  const int64_t count = parity::add_samples(staged.path(), parity::kUsersCase, samples,
                                            chosen.max_samples, chosen.progress);
  parity::start_recording(staged.path());
  staged.publish();
  return count;
}

ParityReport replay_parity(const std::string& folder, const ReplayOptions& options) {
  ReplayOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  require_argument(std::isfinite(chosen.min_snr), "the minimum SNR must be finite, not {}",
                   chosen.min_snr);
  return parity::replay(
      folder, api::open_backend({.threads = chosen.threads, .device = chosen.device}), chosen);
}

}  // namespace russet
