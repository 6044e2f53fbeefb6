#include "data/labels/label_index.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/paths.h"
#include "data/text_file.h"

namespace russet::data {
namespace {

/// The end of a path, from the last folder that it spells as "." or "..".
std::string key_of(std::string_view name) {
  std::string key = "/" + lower_case(name);
  std::ranges::replace(key, '\\', '/');
  for (const std::string_view step : {"/./", "/../"}) {
    if (const size_t at = key.rfind(step); at != std::string::npos)
      key.erase(0, at + step.size() - 1);
  }
  return key.substr(std::min(key.size(), key.find_first_not_of('/')));
}

}  // namespace

size_t LabelIndex::add(const std::string& name) {
  const auto [found, is_new] = by_name_.emplace(key_of(name), entries_.size());
  if (!is_new) return found->second;
  entries_.push_back({name});
  const std::string stem(without_extension(found->first));
  if (!name.ends_with(']') && !by_stem_.emplace(stem, found->second).second) by_stem_[stem].reset();
  return found->second;
}

size_t LabelIndex::add_in_order(std::string description) {
  entries_.push_back({std::move(description)});
  return entries_.size() - 1;
}

std::optional<size_t> LabelIndex::find(const std::string& sample) const {
  const std::string path = key_of(absolute_path(sample));
  // The windows of a sound and the slices of a stack differ after the extension.
  const bool is_part = path.ends_with(']');
  for (size_t at = 0; at != std::string::npos;) {
    const std::string_view end = std::string_view(path).substr(at);
    for (const std::string_view key : {end, is_part ? end : without_extension(end)}) {
      if (const auto found = by_name_.find(key); found != by_name_.end()) return found->second;
    }
    const auto alike = is_part ? by_stem_.end() : by_stem_.find(without_extension(end));
    if (alike != by_stem_.end() && alike->second) return alike->second;
    at = path.find('/', at);
    if (at != std::string::npos) ++at;
  }
  return std::nullopt;
}

std::optional<size_t> LabelIndex::match(const std::string& sample) {
  const size_t position = samples_++;
  const std::optional<size_t> found = is_in_order() ? position : find(sample);
  if (!found || *found >= entries_.size()) return std::nullopt;
  Entry& entry = entries_[*found];
  if (std::exchange(entry.is_matched, true)) {
    throw Error(ErrorCode::bad_data,
                fmt::format("the label of {} fits an earlier sample too; name the files with "
                            "their folders and extensions",
                            excerpt(entry.name)),
                {.file = sample});
  }
  return found;
}

std::vector<std::string> LabelIndex::unmatched() const {
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    if (!entry.is_matched) names.push_back(entry.name);
  }
  return names;
}

}  // namespace russet::data
