#pragma once

#include <optional>

#include "language/form.h"

namespace russet::language {

/// A function of a part, cut before its head if it has one, so that logits are computed only where
/// they are wanted. One of the two is always set.
struct Pieces {
  std::optional<Piece> body;
  std::optional<Piece> head;
};

/// The part's function `name`, which must give its results. The logits behind an argmax or a
/// softmax take the place of those.
Pieces cut_into_pieces(const ir::Model& part, const std::string& name, const NamedRoles& roles,
                       const Standing& standing);

/// A function that does for many tokens what the body `step` does for one. Its results are left out
/// unless they are like those of `step`: ANEMLL's last chunk, for one, skips the final norm.
Piece prefill_for(const Piece& step, const std::string& name, const NamedRoles& roles,
                  const Standing& standing);

}  // namespace russet::language
