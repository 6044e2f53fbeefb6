#pragma once

#include <optional>
#include <vector>

#include "ir/use_def.h"

// The end of a language model, where hidden states become logits.

namespace russet::language {

/// The logits, in parts, of which `output` is the argmax. Empty if the ops do not show them.
std::vector<ir::ValueId> logits_behind_argmax(const ir::Function& function, const ir::UseDef& uses,
                                              ir::ValueId output);

/// The input of the softmax that gives `output`, if one does; else `output`.
ir::ValueId logits_behind_softmax(const ir::UseDef& uses, ir::ValueId output);

/// The last product of a function and what follows it, as a function of its own whose one input is
/// [..., any number of positions, width]. Its values keep their ids. Nothing unless the ops prove
/// that each position's logits depend on that position alone.
std::optional<ir::Function> cut_out_head(const ir::Function& function, const ir::UseDef& uses,
                                         const std::vector<ir::ValueId>& logits);

}  // namespace russet::language
