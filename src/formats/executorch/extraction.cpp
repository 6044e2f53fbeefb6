#include "formats/executorch/extraction.h"

#include <algorithm>
#include <cctype>

#include "base/fail.h"
#include "base/file_writer.h"
#include "base/paths.h"
#include "formats/executorch/container.h"
#include "formats/manifest.h"

namespace russet::formats::executorch {
namespace {

constexpr size_t kLongestStem = 100;

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(c));
  return text;
}

}  // namespace

std::string FileNames::add(const Partition& partition) {
  std::string stem = partition.name.substr(0, kLongestStem);
  const auto is_odd = [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; };
  std::replace_if(stem.begin(), stem.end(), is_odd, '_');
  std::string name = stem;
  for (int n = 2; !taken_.insert(lower_case(name)).second; ++n) {
    name = fmt::format("{}_{}", stem, n);
  }
  return name + partition.extension;
}

void write_model(const Partition& partition, const std::string& folder) {
  for (const auto& [path, file] : *partition.files) {
    // ExecuTorch leaves its debugging records in a package, beside the package's own files.
    const bool belongs = path == kManifestFile || is_within(path, "Data");
    if (partition.extension == ".mlpackage" && !belongs) continue;
    const std::string target = fmt::format("{}/{}", folder, path);
    file ? write_file(target, file->text) : make_folders(target);
  }
}

std::vector<Partition> partitions_in(const std::string& program) {
  if (kind_of(real_path(program)) == PathKind::folder) {
    fail(ErrorCode::bad_argument, "this is a folder, not an ExecuTorch program (.pte)");
  }
  const FileView file = map_file(program);
  refuse_lfs_pointer(file.text, "this");
  require(is_pte(file.text), "this is not an ExecuTorch program (.pte)");
  std::vector<Partition> partitions;
  for (const auto& method : read_methods(file)) {
    partitions.insert(partitions.end(), method.partitions.begin(), method.partitions.end());
  }
  return partitions;
}

}  // namespace russet::formats::executorch
