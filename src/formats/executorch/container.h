#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The FlatBuffers container of a .pte file: its methods and their Core ML payloads.

namespace russet::formats::executorch {

/// Indices into a method's table of values.
using Values = std::span<const int32_t>;

struct DelegateCall {
  /// An index into Method::payloads.
  size_t partition = 0;
  /// The inputs, then the outputs.
  Values arguments;
};

struct Method {
  std::string_view name;
  Values inputs;
  Values outputs;
  /// One for each Core ML partition.
  std::vector<std::string_view> payloads;
  std::vector<DelegateCall> calls;
  /// What else it runs, such as "aten::sin.out" or "XnnpackBackend".
  std::set<std::string> operators;
};

/// Views into the file.
struct Container {
  std::vector<Method> methods;
  /// What methods share, by key.
  std::map<std::string_view, std::string_view> named_data;
};

bool is_pte(std::string_view file);

/// Verifies all that it reads. `file` must be aligned to 8 bytes.
Container read_container(std::string_view file);

}  // namespace russet::formats::executorch
