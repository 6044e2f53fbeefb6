#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "data/tokenizer/tokenizer.h"
#include "language/model.h"
#include "russet/text.h"

namespace russet::language {

/// Reads token ids from an .npy file, or else UTF-8 text, less any byte order mark and with its
/// line endings as line feeds. `tokenizer` is called only for text. Throws if there is no token, or
/// one that the model lacks.
std::vector<int32_t> read_tokens(const std::string& path, const Model& model,
                                 FunctionRef<data::Tokenizer()> tokenizer);

/// A text, cut into consecutive windows from its start. The last may be shorter, but has two
/// tokens.
class Windows {
 public:
  /// Each of `models` is to run them. The first has the layout given.
  Windows(const Text& text, const Layout& layout, std::initializer_list<const Model*> models);

  /// The tokens in a full window.
  int64_t size() const { return size_; }
  int64_t count() const { return (std::ssize(tokens_) + size_ - 1) / size_; }
  std::span<const int32_t> operator[](int64_t index) const;
  /// Of all the windows.
  std::span<const int32_t> tokens() const { return tokens_; }
  /// "a.txt, window 3"
  std::string name(int64_t index) const;

  /// The tokens' text or, with no tokenizer, their ids.
  std::string spell(std::span<const int32_t> ids) const;

 private:
  std::string path_;
  std::optional<data::Tokenizer> tokenizer_;
  std::vector<int32_t> tokens_;
  int64_t size_;
};

}  // namespace russet::language
