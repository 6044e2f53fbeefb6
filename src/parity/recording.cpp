#include "parity/recording.h"

#include "base/fail.h"
#include "base/file_writer.h"
#include "base/paths.h"
#include "base/report_progress.h"
#include "data/result_file.h"
#include "formats/package_writer.h"
#include "parity/probes.h"

namespace russet::parity {
namespace {

constexpr std::string_view kScript =
#include "run_on_mac.inc"
    ;

void write_sample(const std::string& folder, std::string_view name, int64_t sequence, int64_t step,
                  const Sample& sample) {
  const std::string parent = fmt::format("{}/cases/{}/samples/{:06}", folder, name, sequence);
  make_folders(parent);
  data::ResultFile file(fmt::format("{}/{:06}.npz", parent, step), false);
  file.add(sample.inputs);
  file.publish([] {});
}

}  // namespace

std::vector<std::string> names_in_recording() {
  return {"run_on_mac.py", "cases", "machine.txt", ".DS_Store"};
}

void start_recording(const std::string& folder) {
  write_file(folder + "/run_on_mac.py", kScript);
  for (const Probe& probe : all_probes()) {
    formats::write_package(probe.model(), add_case(folder, probe.name, {}) + ".mlpackage");
    write_sample(folder, probe.name, 0, 0, probe.sample());
  }
}

std::string add_case(const std::string& folder, std::string_view name,
                     const std::string& function) {
  const std::string path = fmt::format("{}/cases/{}", folder, name);
  make_folders(path);
  write_file(path + "/function.txt", function);
  return path + "/model";
}

int64_t add_samples(const std::string& folder, std::string_view name, SampleSource& samples,
                    int64_t most, const ProgressCallback& progress) {
  int64_t count = 0;
  for (int64_t sequence = 0; count < most; ++count) {
    report_progress(progress, {"recording", count, most});
    const std::optional<Sample> sample = samples.next();
    if (!sample) break;
    if (sample->starts_sequence) sequence = count;
    write_sample(folder, name, sequence, count, *sample);
  }
  if (count == 0) fail(ErrorCode::bad_data, "there are no samples");
  return count;
}

}  // namespace russet::parity
