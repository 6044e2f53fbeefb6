#include "data/folder.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/paths.h"
#include "data/sound_file.h"
#include "data/text_file.h"

namespace russet::data {
namespace {

constexpr int kMaxDepth = 32;
constexpr size_t kNumberWidth = 20;

// Images that cannot be decoded are listed too: skipping them would silently lose samples.
constexpr std::string_view kExtensions[] = {"npy", "npz",  "jpg",  "jpeg", "jpe", "jfif", "png",
                                            "bmp", "webp", "heic", "avif", "gif", "tif",  "tiff"};

bool has_sample_extension(const std::string& name) {
  return std::ranges::find(kExtensions, extension_of(name)) != std::end(kExtensions);
}

/// The name with its numbers padded, so that "2" sorts before "10".
std::string sort_key(const std::string& name) {
  std::string key;
  for (size_t at = 0; at < name.size();) {
    const size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0) key.append(kNumberWidth - std::min(digits, kNumberWidth), '0');
    key += name.substr(at, std::max<size_t>(digits, 1));
    at += std::max<size_t>(digits, 1);
  }
  return key + '\0' + name;
}

/// The names that are not hidden, by their sort keys.
std::map<std::string, std::string> names_in(const std::string& folder) {
  std::map<std::string, std::string> names;
  for (const std::string& name : list_folder(folder)) {
    if (name[0] != '.' && name != "__MACOSX") names.emplace(sort_key(name), name);
  }
  return names;
}

void add_files(const std::string& folder, int depth,
               FunctionRef<bool(const std::string&)> is_wanted, std::vector<ListedFile>& files) {
  if (depth > kMaxDepth) {
    throw Error(ErrorCode::bad_argument, "folders nest too deeply; does a link lead back up?",
                {.file = folder});
  }
  const size_t before = files.size();
  std::vector<std::string> folders;
  for (const auto& [key, name] : names_in(folder)) {
    std::string path = fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
    if (is_folder(path)) {
      folders.push_back(std::move(path));
    } else if (is_wanted(name)) {
      files.push_back({std::move(path), files.size() == before});
    }
  }
  for (const std::string& inner : folders) add_files(inner, depth + 1, is_wanted, files);
}

}  // namespace

std::vector<ListedFile> list_files(const std::string& folder,
                                   FunctionRef<bool(const std::string&)> is_wanted) {
  std::vector<ListedFile> files;
  add_files(folder, 0, is_wanted, files);
  return files;
}

std::vector<ListedFile> list_sample_files(const std::string& path) {
  if (!is_folder(path)) return {{path, true}};
  std::vector<ListedFile> files =
      list_files(path, [](auto& name) { return has_sample_extension(name); });
  if (files.empty()) files = list_files(path, [](auto& name) { return is_sound_name(name); });
  if (files.empty()) {
    throw Error(ErrorCode::bad_data,
                "the folder holds no .npy, .npz, JPEG or PNG file, and no WAV or FLAC",
                {.file = path});
  }
  return files;
}

}  // namespace russet::data
