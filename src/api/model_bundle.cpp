#include "api/model_bundle.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file_writer.h"
#include "base/mapped_file.h"
#include "base/paths.h"
#include "formats/model_file.h"

namespace russet::api {
namespace {

constexpr std::string_view kPackage = ".mlpackage";

/// Other models and checkpoints are left behind: they would be large, and not compressed.
bool is_side_file(const std::string& folder, const std::string& name) {
  constexpr std::string_view kEndings[] = {".json", ".yaml",  ".yml",   ".txt",
                                           ".md",   ".model", ".jinja", "LICENSE"};
  return !name.starts_with('.') && !is_folder(fmt::format("{}/{}", folder, name)) &&
         std::ranges::any_of(kEndings,
                             [&](std::string_view ending) { return name.ends_with(ending); });
}

}  // namespace

ModelBundle::ModelBundle(const language::Parts& source, const std::string& path,
                         const std::string& output)
    : layout_(source.layout) {
  const bool is_one_file = layout_.parts[0] == path;
  if (name_of(output).ends_with(kPackage)) {
    require_argument(layout_.parts.size() == 1,
                     "a model of several parts becomes a folder, so the output's name must not end "
                     "in .mlpackage, unlike '{}'",
                     output);
    return;
  }
  require_argument(!is_one_file, "the output's name must end in .mlpackage, unlike '{}'", output);

  source_folder_ = parent_of(layout_.file);
  const auto require_in_folder = [&](const std::string& file) {
    if (real_path(parent_of(file)) == real_path(source_folder_)) return;
    throw Error(
        ErrorCode::unsupported,
        fmt::format("{} must lie beside this file, for the folder to be written anew", file),
        {.file = layout_.file});
  };
  // ANEMLL's names stand for a package or a compiled model alike; those in other files do not.
  const bool may_rename = name_of(layout_.file) == "meta.yaml" || layout_.file == layout_.parts[0];
  for (const std::string& part : layout_.parts) {
    require_in_folder(part);
    const std::string name = name_of(part);
    packages_.push_back(name.substr(0, name.rfind('.')).append(kPackage));
    if (may_rename || packages_.back() == name) continue;
    throw Error(
        ErrorCode::unsupported,
        fmt::format("it names {}, which would become a package; compress each part alone", name),
        {.file = layout_.file});
  }
  const std::string& tokenizer = layout_.tokenizer;
  if (!tokenizer.empty())
    require_in_folder(is_folder(tokenizer) ? tokenizer + "/tokenizer.json" : tokenizer);
  side_files_ = list_folder(source_folder_);
  std::erase_if(side_files_, [&](const auto& name) { return !is_side_file(source_folder_, name); });
}

std::vector<std::string> ModelBundle::names() const {
  std::vector<std::string> names = packages_;
  names.insert(names.end(), side_files_.begin(), side_files_.end());
  return names;
}

int64_t ModelBundle::source_bytes() const {
  int64_t bytes = 0;
  for (const std::string& part : layout_.parts) bytes += size_on_disk(part);
  for (const std::string& name : side_files_)
    bytes += size_on_disk(fmt::format("{}/{}", source_folder_, name));
  return bytes;
}

void ModelBundle::write(const std::string& folder,
                        FunctionRef<void(size_t, const std::string&)> write_part) const {
  if (source_folder_.empty()) return write_part(0, folder);
  for (size_t i = 0; i < packages_.size(); ++i) {
    const std::string package = fmt::format("{}/{}", folder, packages_[i]);
    make_folders(package);
    write_part(i, package);
  }
  for (const std::string& name : side_files_) {
    write_file(fmt::format("{}/{}", folder, name),
               MappedFile(fmt::format("{}/{}", source_folder_, name)).text());
  }
}

language::Parts ModelBundle::read(const std::string& folder) const {
  if (!source_folder_.empty()) {
    const bool has_layout_file = layout_.file != layout_.parts[0];
    return language::Parts(has_layout_file ? folder + "/" + name_of(layout_.file) : folder);
  }
  language::Parts parts(formats::read_model(folder));
  parts.layout = layout_;
  return parts;
}

}  // namespace russet::api
