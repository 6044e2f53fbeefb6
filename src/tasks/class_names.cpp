#include "tasks/class_names.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "data/text_file.h"
#include "ir/stages.h"

namespace russet::tasks {
namespace {

/// Ultralytics writes a Python dict or list, and Apple JSON; YAML reads both. Metadata is free
/// text, so what is neither just names no classes.
std::vector<std::string> names_in_flow(const std::string& text, const char* key) {
  std::vector<std::string> names;
  try {
    const YAML::Node whole = YAML::Load(text);
    const YAML::Node list = key != nullptr ? whole[key] : whole;
    if (list.IsSequence()) return list.as<std::vector<std::string>>();
    for (const auto& [number, name] : list.as<std::map<size_t, std::string>>()) {
      if (number != names.size()) return {};
      names.push_back(name);
    }
  } catch (const YAML::Exception&) {
    return {};
  }
  return names;
}

std::vector<std::string> names_in_metadata(const std::map<std::string, std::string>& metadata) {
  if (const auto found = metadata.find("names"); found != metadata.end()) {
    return names_in_flow(found->second, nullptr);
  }
  if (const auto found = metadata.find("com.apple.coreml.model.preview.params");
      found != metadata.end()) {
    return names_in_flow(found->second, "labels");
  }
  std::vector<std::string> names;
  const auto found = metadata.find("classes");
  for (std::string_view rest = found != metadata.end() ? found->second : std::string_view();
       !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find(','));
    names.emplace_back(data::trimmed(name));
    rest.remove_prefix(std::min(rest.size(), name.size() + 1));
  }
  return names;
}

}  // namespace

std::vector<std::string> class_names_of(const ir::Model& model, const Features& outputs) {
  std::vector<std::string> names;
  for (const auto& [name, output] : outputs) {
    const auto* scores = std::get_if<Scores>(&output);
    if (scores == nullptr || is_sequence(*scores)) continue;
    if (const auto* texts = std::get_if<std::vector<std::string>>(&scores->labels)) return *texts;
    for (const int64_t label : std::get<1>(scores->labels)) names.push_back(std::to_string(label));
    return names;
  }
  ir::for_each_stage(model, [&](const std::string&, const ir::Model& stage) {
    if (!names.empty()) return;
    const auto* suppression = std::get_if<ir::NonMaximumSuppression>(&stage.body);
    names = suppression != nullptr ? suppression->class_labels
                                   : names_in_metadata(stage.description.metadata.user_defined);
  });
  return names;
}

Classes::Classes(std::vector<std::string> names, int64_t count)
    : names_(std::move(names)), count_(count > 0 ? count : std::ssize(names_)) {
  for (int64_t label = 0; label < std::ssize(names_); ++label) {
    const std::string& name = names_[label];
    if (!exact_.emplace(name, label).second) exact_[name].reset();
    if (!alike_.emplace(data::folded(name), label).second) alike_[data::folded(name)].reset();
  }
  are_numbers_ = !names_.empty() && std::ranges::all_of(names_, [](const std::string& name) {
    return data::parse_integer(name).has_value();
  });
}

std::string Classes::name_of(int64_t label) const {
  return label >= 0 && label < std::ssize(names_) ? names_[label] : std::to_string(label);
}

std::optional<int64_t> Classes::find(std::string_view text) const {
  if (const auto found = exact_.find(text); found != exact_.end()) return found->second;
  if (const auto found = alike_.find(data::folded(text)); found != alike_.end())
    return found->second;
  const std::optional<int64_t> number = data::parse_integer(text);
  if (!number) return std::nullopt;
  if (!are_numbers_) return find_number(*number);
  const auto found = exact_.find(std::to_string(*number));
  return found != exact_.end() ? found->second : std::nullopt;
}

std::optional<int64_t> Classes::find_number(int64_t number) const {
  return number >= 0 && (count_ == 0 || number < count_) ? std::optional(number) : std::nullopt;
}

}  // namespace russet::tasks
