#include "formats/executorch/partitions.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "formats/json_file.h"

// A payload is a small file system: the contents of its files, unaligned, and then an index, which
// is JSON with its bytes in reverse. Methods that share one each hold a pointer to it instead.

namespace russet::formats::executorch {
namespace {

using nlohmann::json;

constexpr std::string_view kPointerMagic = "CMJR";
constexpr std::string_view kIndexName = "the index of a Core ML payload";
constexpr const char* kMetadataFile = "metadata.json";
constexpr size_t kLongestPath = 1024;

/// Takes the index, and the zeros that may follow it, off the end of `payload`.
std::string take_index(std::string_view& payload) {
  payload = payload.substr(0, payload.find_last_not_of('\0') + 1);
  require(payload.ends_with('{'), "{} is missing", kIndexName);
  size_t depth = 0;
  bool quoted = false;
  bool escaped = false;
  const auto last = std::find_if(payload.rbegin(), payload.rend(), [&](char c) {
    if (std::exchange(escaped, false)) return false;
    escaped = quoted && c == '\\';
    quoted = quoted != (c == '"');
    if (!quoted && c == '{') ++depth;
    return !quoted && c == '}' && --depth == 0;
  });
  require(last != payload.rend(), "{} is cut short", kIndexName);
  std::string index(payload.rbegin(), last + 1);
  payload.remove_suffix(index.size());
  return index;
}

bool is_file_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

/// Children come before their parents, so the root is last, and going backwards meets each node
/// after it has been given its path.
PackedFiles list_files(const json& nodes, const FileView& contents) {
  require(nodes.is_array() && !nodes.empty(), "{} is empty", kIndexName);
  PackedFiles files;
  std::vector<std::string> paths(nodes.size());
  uint64_t unclaimed = contents.text.size();
  for (size_t i = nodes.size(); i-- > 0;) {
    const json& node = nodes[i];
    const bool root = i + 1 == nodes.size();
    require(root || !paths[i].empty(), "{} is not a tree", kIndexName);
    std::optional<FileView>& file = files[paths[i]];
    if (node.at("kind").get<int>() == 0) {
      const auto offset = node.at("dataRegion").at("offset").get<uint64_t>();
      const auto size = node.at("dataRegion").at("size").get<uint64_t>();
      require(size <= unclaimed && offset <= contents.text.size() - size,
              "'{}' does not fit in its Core ML payload", paths[i]);
      unclaimed -= size;
      file = {contents.text.substr(offset, size), contents.owner};
      continue;
    }
    for (const auto& entry : node.at("children").items()) {
      const auto child = entry.value().get<size_t>();
      require(child < i && paths[child].empty(), "{} is not a tree", kIndexName);
      paths[child] = root ? entry.key() : fmt::format("{}/{}", paths[i], entry.key());
      require(is_file_name(entry.key()) && paths[child].size() <= kLongestPath,
              "{} has the file name '{}'", kIndexName, entry.key());
    }
  }
  return files;
}

struct Payload {
  std::shared_ptr<const PackedFiles> model;
  std::string extension;
  std::string_view metadata;
};

Payload unpack(FileView payload) {
  const std::string index = take_index(payload.text);
  const auto files = std::make_shared<const PackedFiles>(read_json(
      index, kIndexName, [&](const json& root) { return list_files(root.at("nodes"), payload); }));
  const std::string extension = files->contains("model.mlpackage") ? ".mlpackage" : ".mlmodelc";
  const std::string prefix = fmt::format("model{}/", extension);
  PackedFiles model;
  for (const auto& [path, file] : *files) {
    if (path.starts_with(prefix)) model[path.substr(prefix.size())] = file;
  }
  require(!model.empty(), "a Core ML payload holds no model");
  return {std::make_shared<const PackedFiles>(std::move(model)), extension,
          ModelFolder(files).open(kMetadataFile).text};
}

class PartitionReader {
 public:
  PartitionReader(const Container& container, const FileView& file)
      : container_(container), file_(file) {}

  Partition read(const Method& method, size_t index) {
    const bool whole = method.payloads.size() == 1 && method.operators.empty();
    Partition partition{whole ? std::string(method.name)
                              : fmt::format("{}.{}", method.name, index + 1)};
    std::string_view bytes = method.payloads[index];
    if (bytes.starts_with(kPointerMagic)) bytes = follow(bytes, partition);
    Payload& payload = payloads_[{bytes.data(), bytes.size()}];
    if (!payload.model) payload = unpack({bytes, file_.owner});
    partition.files = payload.model;
    partition.extension = payload.extension;
    read_json(payload.metadata, kMetadataFile, [&](const json& root) {
      const json& names =
          root.contains("methods") ? root.at("methods").at(std::string(method.name)) : root;
      names.at("inputNames").get_to(partition.inputs);
      names.at("outputNames").get_to(partition.outputs);
    });
    return partition;
  }

 private:
  std::string_view follow(std::string_view pointer, Partition& partition) const {
    pointer.remove_prefix(kPointerMagic.size());
    return read_json(pointer, "the pointer to a Core ML payload", [&](const json& root) {
      if (const int version = root.at("version").get<int>(); version != 1) {
        fail(ErrorCode::unsupported, "shared Core ML payloads of version {} are not supported",
             version);
      }
      partition.function = root.value("functionName", "");
      const auto key = root.at("key").get<std::string>();
      require(container_.named_data.contains(key), "the Core ML payload '{}' is not in this file",
              key);
      return container_.named_data.at(key);
    });
  }

  const Container& container_;
  const FileView& file_;
  std::map<std::pair<const char*, size_t>, Payload> payloads_;
};

}  // namespace

std::vector<DelegatedMethod> read_methods(const FileView& file) {
  const Container container = read_container(file.text);
  PartitionReader reader(container, file);
  std::vector<DelegatedMethod> methods;
  bool delegates = false;
  for (const Method& method : container.methods) {
    std::vector<Partition>& partitions = methods.emplace_back(DelegatedMethod{method}).partitions;
    for (size_t i = 0; i < method.payloads.size(); ++i) {
      at_place({.function = std::string(method.name)},
               [&] { partitions.push_back(reader.read(method, i)); });
      delegates = true;
    }
  }
  if (delegates) return methods;
  std::set<std::string> operators;
  for (const Method& method : container.methods) {
    operators.insert(method.operators.begin(), method.operators.end());
  }
  fail(ErrorCode::unsupported, "this ExecuTorch program delegates nothing to Core ML{}{}",
       operators.empty() ? "" : "; it runs ", fmt::join(operators, ", "));
}

}  // namespace russet::formats::executorch
