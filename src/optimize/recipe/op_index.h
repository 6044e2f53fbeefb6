#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "ir/model.h"

namespace russet::optimize {

/// What may stand before a name, so that it means an op in only one of a model's parts: "chunk1/"
/// for chunk1.mlpackage. Empty if there is only one part.
std::string prefix_of_part(std::span<const ir::Model> parts, size_t index);

/// The types and the names by which settings can refer to a model's ops.
class OpIndex {
 public:
  struct Named {
    /// The type whose settings the name inherits. For a weight, that of the first op to read it.
    std::string type;
    /// What outcomes call the op, or the ops that read the weight.
    std::set<std::string> ops;
  };

  explicit OpIndex(const ir::Model& model) : OpIndex({&model, 1}) {}
  /// For the parts of one model.
  explicit OpIndex(std::span<const ir::Model> parts);

  bool has_type(const std::string& type) const { return types_.contains(type); }
  /// Null if no op, first output or weight has the name.
  const Named* find_name(const std::string& name) const;

  /// Each says that there is none such, and suggests the nearest.
  std::string unknown_type(const std::string& type) const;
  std::string unknown_name(const std::string& name) const;

 private:
  void add(const ir::Function& function, const std::string& prefix);

  std::set<std::string> types_;
  std::map<std::string, Named> names_;
};

}  // namespace russet::optimize
