#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace russet {

/// Turns text into the token ids that Hugging Face's `tokenizers` gives, and back. Several threads
/// may use one at once.
class Tokenizer {
 public:
  /// Reads a tokenizer.json with a byte-pair model, or the one in a folder. A part of it that
  /// Russet lacks is ErrorCode::unsupported.
  explicit Tokenizer(const std::string& path);

  /// `text` must be UTF-8. `add_special_tokens` adds those that the file puts around every text.
  std::vector<int32_t> encode(std::string_view text, bool add_special_tokens = true) const;
  /// Special tokens are spelled out, bytes that make no character become U+FFFD, and an id with no
  /// token gives nothing.
  std::string decode(std::span<const int32_t> ids) const;
  /// One more than the largest id.
  int64_t size() const;

 private:
  struct Loaded;
  std::shared_ptr<const Loaded> loaded_;
};

}  // namespace russet
