#include "ir/sequences.h"

#include <fmt/ranges.h>

namespace russet::ir {
namespace {

std::string as_json(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool is_plain = static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\';
    quoted += is_plain ? std::string(1, c) : fmt::format("\\u{:04x}", static_cast<int>(c));
  }
  return quoted + '"';
}

std::string as_json(int64_t number) { return std::to_string(number); }

std::string collection_as_json(const Feature& feature, bool is_dictionary) {
  std::vector<std::string> items;
  if (const auto* scores = std::get_if<Scores>(&feature)) {
    for (size_t i = 0; i < count_of(scores->labels); ++i) {
      std::string item = std::visit([&](auto& keys) { return as_json(keys[i]); }, scores->labels);
      if (is_dictionary && item[0] != '"') item = as_json(item);
      items.push_back(is_dictionary ? fmt::format("{}: {}", item, scores->values.at(i)) : item);
    }
  }
  const std::string joined = fmt::format("{}", fmt::join(items, ", "));
  return is_dictionary ? "{" + joined + "}" : "[" + joined + "]";
}

}  // namespace

Feature sequence_of(Labels items) {
  if (count_of(items) == 0) return Tensor();
  return Scores{std::move(items)};
}

Features with_collections_as_text(Features outputs, const Interface& interface) {
  for (const FeatureDescription& output : interface.outputs) {
    const auto found = outputs.find(output.name);
    if (found == outputs.end()) continue;
    const auto* scores = std::get_if<Scores>(&found->second);
    if (output.kind == FeatureKind::sequence || (scores != nullptr && is_sequence(*scores))) {
      found->second = collection_as_json(found->second, false);
    } else if (scores != nullptr && interface.label_output.empty()) {
      found->second = collection_as_json(found->second, true);
    }
  }
  return outputs;
}

}  // namespace russet::ir
