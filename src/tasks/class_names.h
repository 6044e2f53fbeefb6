#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/model.h"
#include "russet/feature.h"

namespace russet::tasks {

/// From a classifier's scores, a suppression stage, or the metadata that exporters write. Empty if
/// the model has none.
std::vector<std::string> class_names_of(const ir::Model& model, const Features& outputs);

/// A model's classes, which may have names.
class Classes {
 public:
  Classes() = default;
  /// `count` is 0 if only the names tell it, or nothing does.
  Classes(std::vector<std::string> names, int64_t count);

  int64_t count() const { return count_; }
  const std::vector<std::string>& names() const { return names_; }
  /// Its number in digits, if it has no name.
  std::string name_of(int64_t label) const;

  /// By its name, in any letter case, or else by its number, unless names are numbers too.
  std::optional<int64_t> find(std::string_view text) const;
  std::optional<int64_t> find_number(int64_t number) const;

 private:
  std::vector<std::string> names_;
  int64_t count_ = 0;
  /// By the exact name and the folded one. Nothing where two classes share it.
  std::map<std::string, std::optional<int64_t>, std::less<>> exact_;
  std::map<std::string, std::optional<int64_t>, std::less<>> alike_;
  bool are_numbers_ = false;
};

}  // namespace russet::tasks
