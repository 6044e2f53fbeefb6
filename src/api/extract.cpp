#include "russet/extract.h"

#include <optional>

#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/paths.h"
#include "base/report_progress.h"
#include "base/staged_output.h"
#include "formats/executorch/extraction.h"

namespace russet {

std::vector<ExtractedPartition> extract(const std::string& program, const std::string& folder,
                                        const ExtractOptions& options) {
  ExtractOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  using namespace formats::executorch;
  const std::vector<Partition> partitions =
      at_place({.file = program}, [&] { return partitions_in(program); });
  std::optional<StagedOutput> new_folder;
  if (kind_of(folder) == PathKind::missing) {
    new_folder.emplace(folder, StagedOutput::Kind::folder, false);
  }
  const std::string& parent = new_folder ? new_folder->path() : folder;

  std::vector<ExtractedPartition> extracted;
  StagedFolders models(parent, chosen.force);
  std::map<const formats::PackedFiles*, std::string> written;
  FileNames names;
  for (const Partition& partition : partitions) {
    report_progress(chosen.progress, {"extracting", std::ssize(extracted), std::ssize(partitions)});
    std::string& name = written[partition.files.get()];
    if (name.empty()) {
      name = names.add(partition);
      check_output_is_apart(fmt::format("{}/{}", parent, name), program);
      write_model(partition, models.add(name));
    }
    const std::string path = fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
    extracted.push_back({partition.name, path, partition.function});
  }
  report_progress(chosen.progress, {.stage = "saving"});
  models.publish();
  if (new_folder) new_folder->publish();
  return extracted;
}

}  // namespace russet
