#include "formats/model_folder.h"

#include <unistd.h>

#include "base/fail.h"
#include "base/mapped_file.h"
#include "base/paths.h"

namespace russet::formats {

ModelFolder::ModelFolder(const std::string& path, MappedFiles mapped)
    : root_(real_path(path)), mapped_(std::move(mapped)) {
  const size_t snapshots = root_.rfind("/snapshots/");
  if (snapshots != std::string::npos) blobs_ = root_.substr(0, snapshots) + "/blobs";
}

bool ModelFolder::has(const std::string& relative) const {
  if (packed_) return packed_->contains(relative);
  return ::access(fmt::format("{}/{}", root_, relative).c_str(), F_OK) == 0;
}

void ModelFolder::check_present(const std::string& relative) const {
  check_stays_inside(relative);
  require(has(relative), "{} is missing; copy or download the whole model again", relative);
}

std::string ModelFolder::resolve(const std::string& relative) const {
  std::string real = real_path(fmt::format("{}/{}", root_, relative));
  require(is_within(real, root_) || (!blobs_.empty() && parent_of(real) == blobs_),
          "{} is a link that leads outside the model", relative);
  return real;
}

FileView ModelFolder::open(const std::string& relative) const {
  check_present(relative);
  if (packed_) {
    const std::optional<FileView>& file = packed_->at(relative);
    if (!file) fail(ErrorCode::bad_model, "{} is not a regular file", relative);
    return *file;
  }
  const std::string path = resolve(relative);
  require(kind_of(path) == PathKind::file, "{} is not a regular file", relative);
  FileView file = map_file(path, mapped_);
  refuse_lfs_pointer(file.text, relative);
  return file;
}

std::optional<std::vector<std::string>> ModelFolder::list(const std::string& relative) const {
  check_present(relative);
  if (!packed_) {
    const std::string path = resolve(relative);
    if (kind_of(path) != PathKind::folder) return std::nullopt;
    require(kind_of(fmt::format("{}/{}", root_, relative)) != PathKind::link,
            "{} is a link to a folder", relative);
    return list_folder(path);
  }
  if (packed_->at(relative)) return std::nullopt;
  std::vector<std::string> names;
  const std::string prefix = relative + "/";
  for (auto entry = packed_->lower_bound(prefix);
       entry != packed_->end() && entry->first.starts_with(prefix); ++entry) {
    std::string name = entry->first.substr(prefix.size());
    if (name.find('/') == std::string::npos) names.push_back(std::move(name));
  }
  return names;
}

void check_stays_inside(const std::string& relative) {
  constexpr size_t kLongestPath = 4096;
  require(relative.size() <= kLongestPath, "a path is {} bytes long", relative.size());
  require(relative.find('\0') == std::string::npos, "a path holds a null character");
  require(
      fmt::format("/{}/", relative).find("/../") == std::string::npos && !relative.starts_with('/'),
      "the path '{}' leads outside the model", relative);
}

FileView map_file(const std::string& path, const MappedFiles& mapped) {
  const auto file = mapped.map(real_path(path));
  return {file->text(), file};
}

void refuse_lfs_pointer(std::string_view contents, std::string_view name) {
  require(!contents.starts_with("version https://git-lfs"),
          "{} is a Git LFS pointer, not the file itself; fetch it with 'git lfs pull'", name);
}

}  // namespace russet::formats
