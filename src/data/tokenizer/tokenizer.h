#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace russet::data {

/// A byte-pair tokenizer, which gives the ids and the text that Hugging Face's `tokenizers` does.
/// It never changes, so threads may share it, and so do its copies.
class Tokenizer {
 public:
  /// Reads a tokenizer.json file. A part or a setting that Russet lacks is refused by name.
  explicit Tokenizer(const std::string& path);

  /// Throws ErrorCode::bad_data, with the offset, if `text` is not UTF-8. `add_special_tokens` puts
  /// the file's template around the result; special tokens spelled in the text are always found.
  std::vector<int32_t> encode(std::string_view text, bool add_special_tokens = true) const;
  /// Always valid UTF-8. Special tokens are spelled out, and an id with no token gives nothing.
  std::string decode(std::span<const int32_t> ids) const;

  /// One more than the largest id.
  int64_t size() const;
  std::optional<int32_t> id_of(std::string_view token) const;
  bool is_special(int32_t id) const;
  const std::string& path() const;

 private:
  friend class StreamDecoder;
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

/// Decodes tokens as they come, with constant work and memory for each.
class StreamDecoder {
 public:
  /// The text of `prompt` is not returned. It only gives context, such as whether a space leads.
  explicit StreamDecoder(const Tokenizer& tokenizer, std::span<const int32_t> prompt = {});
  StreamDecoder(StreamDecoder&& other) noexcept;
  StreamDecoder& operator=(StreamDecoder&& other) noexcept;
  ~StreamDecoder();

  /// The new text, which never ends in half a character.
  std::string push(int32_t id);
  /// What was held back, with U+FFFD for bytes that make no whole character.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace russet::data
