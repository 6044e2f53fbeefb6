#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace russet::data {

/// Finds a sample's entry among labels that name files, with or without folders, with any
/// extension or none, in any letter case. Labels with no names go by the samples' order.
class LabelIndex {
 public:
  /// Returns the entry's number, which is an old one if the name was added before.
  size_t add(const std::string& name);
  /// For the next sample in order. `description` is what a report calls the entry.
  size_t add_in_order(std::string description);
  bool is_in_order() const { return by_name_.empty() && !entries_.empty(); }
  size_t size() const { return entries_.size(); }

  /// Call it for each sample in turn. Throws if two samples have one entry.
  std::optional<size_t> match(const std::string& sample);
  /// The names of the entries that no sample has matched.
  std::vector<std::string> unmatched() const;

 private:
  std::optional<size_t> find(const std::string& sample) const;

  struct Entry {
    std::string name;
    bool is_matched = false;
  };
  std::vector<Entry> entries_;
  std::map<std::string, size_t, std::less<>> by_name_;
  /// The same keys without their extensions. Nothing where two are then alike.
  std::map<std::string, std::optional<size_t>, std::less<>> by_stem_;
  size_t samples_ = 0;
};

}  // namespace russet::data
