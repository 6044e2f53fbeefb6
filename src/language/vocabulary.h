#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/tokenizer/tokenizer.h"
#include "language/layout.h"

namespace russet::language {

/// Reads the tokenizer.json that `given` is or holds; or, if that is empty, the one that the layout
/// names or that lies in or beside the model. Throws if there is none, or if its size shows that it
/// is not that of a model with so many logits.
data::Tokenizer read_tokenizer(const std::string& given, const Layout& layout, int64_t vocabulary);

/// The same, for work on token ids, which a tokenizer only helps to show. Unless one is given, it
/// returns nothing in place of throwing.
std::optional<data::Tokenizer> try_tokenizer(const std::string& given, const Layout& layout,
                                             int64_t vocabulary);

/// The tokens that end a text: the layout's; else those of the Hugging Face files beside the
/// tokenizer or the model; else the special tokens with the usual names. `tokenizer` may be null.
std::vector<int32_t> find_end_tokens(const Layout& layout, const data::Tokenizer* tokenizer);

}  // namespace russet::language
