#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/workspace.h"
#include "russet/description.h"
#include "russet/feature.h"

// Between the features that callers give and get, and the tensors that a function works on.

namespace russet::runtime {

/// Finds features by name. They must outlive it.
class FeatureIndex {
 public:
  /// `role` is "input" or "output".
  FeatureIndex(const std::vector<FeatureDescription>& features, std::string_view role);

  /// Throws if there is no such feature. Otherwise it allocates nothing.
  size_t index_of(std::string_view name) const;

 private:
  const std::vector<FeatureDescription>& features_;
  std::string_view role_;
  std::unordered_map<std::string_view, size_t> indices_;
};

/// How an input is to lie in its slot.
struct InputTarget {
  const FeatureDescription& description;
  /// As the function declares it.
  DType dtype;
  bool round_to_half;
  Slot& slot;
  backend::Backend& backend;
};

/// Checks an input against its description, and converts it. Leading axes of size 1 are added or
/// dropped to make an array fit. The slot may borrow the input's memory.
void load_input(const TensorView& array, const InputTarget& target);
void load_input(const Feature& feature, const InputTarget& target);
/// Fills an optional input that was left out. Throws if it is not optional.
void load_default(const InputTarget& target);

/// Copies an output into the kind of feature that its description names.
Feature make_output(const TensorView& tensor, const FeatureDescription& description);
/// Copies an output into the caller's buffer, whose shape must match.
void copy_output(TensorView tensor, const MutableTensorView& buffer, std::string_view name,
                 backend::Backend& backend);

}  // namespace russet::runtime
