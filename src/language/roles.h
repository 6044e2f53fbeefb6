#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "russet/description.h"

namespace russet::language {

/// What an input or an output means to a language model. "New" tokens are those of one run.
enum class Role {
  tokens,        ///< [new]: their ids.
  hidden,        ///< [new, width]: what one part hands the next.
  positions,     ///< [new]: where each stands in the text.
  start,         ///< [1]: the position of the first.
  causal_mask,   ///< [new, keys]: 0 where a token may attend, and minus infinity elsewhere.
  sliding_mask,  ///< The same, within a sliding window.
  padding_mask,  ///< [keys]: 1 for a token and 0 for padding.
  update_mask,   ///< [keys, new]: 1 where a token goes in the cache.
  logits,        ///< [new, vocabulary], or a part of the vocabulary.
  argmax,        ///< The indices of the largest logits.
};
constexpr std::string_view spellings(Role /*any*/) {
  return "tokens|hidden|positions|start|causal_mask|sliding_mask|padding_mask|update_mask|logits|"
         "argmax";
}

struct NamedRole {
  std::string name;
  Role role;
};
using NamedRoles = std::vector<NamedRole>;

/// Where a function stands among a model's parts.
struct Standing {
  bool is_first = true;
  bool is_last = true;
  /// The name of the hidden states that the part before gives.
  std::string handed;
};

/// The roles of a function's inputs, by `named` or else by their usual names. The first is the
/// tokens or the hidden states. Throws for a role that is unclear, unless the input is optional.
NamedRoles roles_of_inputs(const Interface& interface, const NamedRoles& named,
                           const Standing& standing);

/// The one output that holds the hidden states or an argmax, or the logits' parts in order. Empty
/// if that is unclear.
NamedRoles roles_of_outputs(const Interface& interface, const NamedRoles& named,
                            const Standing& standing);

/// Throws the error for a function of which no output has `role`.
[[noreturn]] void refuse_outputs(const Interface& interface, Role role);

}  // namespace russet::language
