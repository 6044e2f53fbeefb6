#include "russet/extract.h"

#include <list>
#include <optional>

#include "base/fail.h"
#include "base/paths.h"
#include "base/report_progress.h"
#include "base/staged_output.h"
#include "formats/executorch/extraction.h"

namespace russet {

std::vector<ExtractedPartition> extract(const std::string& program, const std::string& folder,
                                        const ExtractOptions& options) {
  using namespace formats::executorch;
  const std::vector<Partition> partitions =
      at_place({.file = program}, [&] { return partitions_in(program); });
  std::optional<StagedOutput> new_folder;
  if (kind_of(folder) == PathKind::missing) {
    new_folder.emplace(folder, StagedOutput::Kind::folder, false);
  }
  const std::string& parent = new_folder ? new_folder->path() : folder;

  std::vector<ExtractedPartition> extracted;
  std::list<StagedOutput> models;
  std::map<const formats::PackedFiles*, std::string> written;
  FileNames names;
  for (const Partition& partition : partitions) {
    report_progress(options.progress,
                    {"extracting", std::ssize(extracted), std::ssize(partitions)});
    std::string& name = written[partition.files.get()];
    if (name.empty()) {
      name = names.add(partition);
      const std::string destination = fmt::format("{}/{}", parent, name);
      check_output_is_apart(destination, program);
      write_model(
          partition,
          models.emplace_back(destination, StagedOutput::Kind::folder, options.force).path());
    }
    const std::string path = fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
    extracted.push_back({partition.name, path, partition.function});
  }
  report_progress(options.progress, {.stage = "saving"});
  for (; !models.empty(); models.pop_front()) models.front().publish();
  if (new_folder) new_folder->publish();
  return extracted;
}

}  // namespace russet
