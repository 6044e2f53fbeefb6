#include "data/folder.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/paths.h"

namespace russet::data {
namespace {

constexpr int kMaxDepth = 32;
constexpr size_t kNumberWidth = 20;

// Images that cannot be decoded are listed too: skipping them would silently lose samples.
constexpr std::string_view kExtensions[] = {"npy", "npz",  "jpg",  "jpeg", "jpe", "jfif", "png",
                                            "bmp", "webp", "heic", "avif", "gif", "tif",  "tiff"};

bool has_sample_extension(const std::string& name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string::npos) return false;
  std::string extension = name.substr(dot + 1);
  for (char& letter : extension) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return std::find(std::begin(kExtensions), std::end(kExtensions), extension) !=
         std::end(kExtensions);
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

void add_files(const std::string& folder, int depth, std::vector<ListedFile>& files) {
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
    } else if (has_sample_extension(name)) {
      files.push_back({std::move(path), files.size() == before});
    }
  }
  for (const std::string& inner : folders) add_files(inner, depth + 1, files);
}

}  // namespace

std::vector<ListedFile> list_sample_files(const std::string& path) {
  if (!is_folder(path)) return {{path, true}};
  std::vector<ListedFile> files;
  add_files(path, 0, files);
  if (files.empty()) {
    throw Error(ErrorCode::bad_data, "the folder holds no .npy, .npz, JPEG or PNG file",
                {.file = path});
  }
  return files;
}

}  // namespace russet::data
