#include "language/layout.h"

#include <algorithm>
#include <cctype>

#include "base/fail.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "formats/yaml.h"
#include "language/anemll.h"
#include "russet/internal/spelling.h"

namespace russet::language {
namespace {

using formats::Yaml;

bool has_extension(std::string path, std::initializer_list<std::string_view> extensions) {
  for (char& c : path) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::any_of(extensions.begin(), extensions.end(),
                     [&](std::string_view extension) { return path.ends_with(extension); });
}

bool is_model_name(const std::string& path) {
  return has_extension(name_of(path), {".mlpackage", ".mlmodelc", ".mlmodel"});
}

/// Empty if there is none.
std::string layout_file_of(const std::string& path) {
  if (!is_folder(path)) return has_extension(path, {".yaml", ".yml"}) ? path : "";
  if (is_model_name(path)) return {};
  for (const char* name : {"russet.yaml", "meta.yaml"}) {
    std::string file = path + (path.ends_with('/') ? "" : "/") + name;
    if (kind_of(file) != PathKind::missing) return file;
  }
  return {};
}

std::string only_model_in(const std::string& path) {
  if (!is_folder(path) || is_model_name(path)) return path;
  std::vector<std::string> names = list_folder(path);
  std::erase_if(names, [](const std::string& name) { return !is_model_name(name); });
  require(names.size() < 2, "this folder holds {} models, but no meta.yaml that joins them",
          names.size());
  return names.empty() ? path : path + (path.ends_with('/') ? "" : "/") + names[0];
}

/// One value stands for a list of one.
std::vector<Yaml> items_of(const Yaml& value) {
  return value.kind == Yaml::Kind::list ? value.children : std::vector{value};
}

std::string path_in(const Yaml& value, const std::string& folder) {
  if (value.scalar.empty()) value.refuse_value("a path");
  std::string path = value.scalar.starts_with('/') ? value.scalar : folder + "/" + value.scalar;
  if (kind_of(path) == PathKind::missing) value.refuse(fmt::format("{} is missing", value.scalar));
  return path;
}

Role role_in(const Yaml& entry) {
  const std::vector<std::string_view> names = split_names(spellings(Role::tokens));
  for (size_t i = 0; i < names.size(); ++i) {
    if (entry.is(names[i])) return static_cast<Role>(i);
  }
  entry.refuse(fmt::format("'{}' cannot have the role '{}'; {}", entry.key, entry.scalar,
                           suggest(entry.scalar, names)));
}

Layout read_roles_file(const Yaml& root, const std::string& folder) {
  root.allow_only(
      {"model", "roles", "shared_states", "context", "sliding_window", "tokenizer", "end_tokens"});
  Layout layout;
  for (const Yaml& entry : root.entries()) {
    if (entry.key == "model") {
      for (const Yaml& part : items_of(entry)) layout.parts.push_back(path_in(part, folder));
    } else if (entry.key == "roles") {
      for (const Yaml& each : entry.entries()) layout.roles.push_back({each.key, role_in(each)});
    } else if (entry.key == "shared_states") {
      layout.shares_states = entry.flag();
    } else if (entry.key == "context") {
      layout.context = entry.integer(1);
    } else if (entry.key == "sliding_window") {
      layout.sliding_window = entry.integer(1);
    } else if (entry.key == "tokenizer") {
      layout.tokenizer = path_in(entry, folder);
    } else {
      for (const Yaml& id : items_of(entry)) layout.end_tokens.push_back(id.integer(0));
    }
  }
  if (layout.parts.empty()) root.refuse("'model' is missing: give a path, or a list of the parts");
  return layout;
}

}  // namespace

bool names_parts(const std::string& path) {
  return !at_place({.file = path}, [&] { return layout_file_of(path); }).empty();
}

Layout read_layout(const std::string& path) {
  const std::string file = layout_file_of(path);
  if (file.empty()) {
    const std::string model = at_place({.file = path}, [&] { return only_model_in(path); });
    return {.file = model, .parts = {model}};
  }
  return at_place({.file = file}, [&] {
    const Yaml root = formats::read_yaml(file);
    const Yaml* info = root.find("model_info");
    if (info == nullptr && name_of(file) == "meta.yaml" && root.find("model") == nullptr) {
      root.refuse("'model_info' is missing");
    }
    const std::string folder = parent_of(file);
    Layout layout = info != nullptr ? read_anemll(*info, folder) : read_roles_file(root, folder);
    layout.file = file;
    return layout;
  });
}

}  // namespace russet::language
