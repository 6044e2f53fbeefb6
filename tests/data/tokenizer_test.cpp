// What only C++ can reach. tests/python/tokens holds ids and text against `tokenizers`.

#include "data/tokenizer/tokenizer.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/expect_error.h"
#include "support/temp_folder.h"

namespace russet::data {
namespace {

using Pieces = std::vector<std::string>;

Tokenizer tokenizer_with(std::string_view vocabulary, std::string_view decoders) {
  const test::TempFolder folder;
  return Tokenizer(folder.write("tokenizer.json", fmt::format(R"({{
      "model": {{"vocab": {{{}}}, "merges": []}},
      "added_tokens": [{{"id": 6, "content": "</s>", "special": true, "normalized": false,
                        "single_word": false, "lstrip": false, "rstrip": false}}],
      "decoder": {{"type": "Sequence", "decoders": [{}]}}}})",
                                                              vocabulary, decoders)));
}

// In both, the ids 1 to 3 are the bytes of a euro sign.
Tokenizer byte_level() {
  return tokenizer_with(R"("Ġa": 0, "â": 1, "Ĥ": 2, "¬": 3, "Ġ": 4, "aâ": 5)",
                        R"({"type": "ByteLevel"})");
}

Tokenizer byte_fallback(int stop = 0) {
  return tokenizer_with(R"("▁a": 0, "<0xE2>": 1, "<0x82>": 2, "<0xAC>": 3, "▁": 4, "<0x0A>": 5)",
                        fmt::format(R"(
      {{"type": "Replace", "pattern": {{"String": "▁"}}, "content": " "}},
      {{"type": "ByteFallback"}}, {{"type": "Fuse"}},
      {{"type": "Strip", "content": " ", "start": 1, "stop": {}}})",
                                    stop));
}

/// What each id gives, and then what finishing does.
Pieces streamed(const Tokenizer& tokenizer, const std::vector<int32_t>& ids,
                const std::vector<int32_t>& prompt = {}) {
  StreamDecoder stream(tokenizer, prompt);
  Pieces pieces(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) pieces[i] = stream.push(ids[i]);
  pieces.push_back(stream.finish());
  return pieces;
}

TEST(StreamDecoder, GivesACharacterAsSoonAsItIsWhole) {
  EXPECT_EQ(streamed(byte_level(), {5, 2, 3, 0, 6}), (Pieces{"a", "", "€", " a", "</s>", ""}));
  EXPECT_EQ(streamed(byte_fallback(), {1, 2, 3, 5, 0}), (Pieces{"", "", "€", "\n", " a", ""}));
}

TEST(StreamDecoder, ReplacesBytesThatMakeNoCharacter) {
  EXPECT_EQ(streamed(byte_level(), {1, 2, 0, 3, 1}), (Pieces{"", "", "� a", "�", "", "�"}));
  EXPECT_EQ(streamed(byte_fallback(), {1, 2, 0, 3, 0, 1}),
            (Pieces{"", "", "�� a", "�", " a", "", "�"}));
}

TEST(StreamDecoder, KeepsWhatCameBeforeAFaultInARunOfBytes) {
  EXPECT_EQ(streamed(byte_fallback(), {5, 1}), (Pieces{"\n", "", "�"}));
  EXPECT_EQ(byte_fallback().decode(std::vector{5, 1}), "��");
}

TEST(StreamDecoder, TakesContextFromThePrompt) {
  EXPECT_EQ(streamed(byte_fallback(), {0, 0}), (Pieces{"a", " a", ""}));
  EXPECT_EQ(streamed(byte_fallback(), {0}, {0}), (Pieces{" a", ""}));
  EXPECT_EQ(streamed(byte_fallback(), {3}, {5, 1, 2}), (Pieces{"€", ""}));
  EXPECT_EQ(streamed(byte_level(), {2, 3}, {0, 5}), (Pieces{"", "€", ""}));
}

TEST(StreamDecoder, HoldsBackWhatTheEndWouldStrip) {
  EXPECT_EQ(streamed(byte_fallback(1), {0, 4, 0, 4, 4}), (Pieces{"a", "", "  a", "", " ", ""}));
}

TEST(StreamDecoder, PassesOverIdsWithNoToken) {
  EXPECT_EQ(streamed(byte_level(), {1, 7, 2, -1, 3}), (Pieces{"", "", "", "", "€", ""}));
}

TEST(Tokenizer, LooksTokensUp) {
  const Tokenizer tokenizer = byte_level();
  EXPECT_EQ(tokenizer.size(), 7);
  EXPECT_EQ(tokenizer.id_of("</s>"), 6);
  EXPECT_EQ(tokenizer.id_of("Ġa"), 0);
  EXPECT_EQ(tokenizer.id_of("b"), std::nullopt);
  EXPECT_TRUE(tokenizer.is_special(6));
  EXPECT_FALSE(tokenizer.is_special(0));
}

TEST(Tokenizer, SaysWhereTextIsNotUtf8) {
  const Tokenizer tokenizer = byte_level();
  for (const std::string bad : {"\x80", "\xC0\xAF", "\xE0\x9F\xBF", "\xED\xA0\x80", "\xE2\x82",
                                "\xE2\x82x", "\xF0\x8F\xBF\xBF", "\xF4\x90\x80\x80", "\xFF"}) {
    EXPECT_TRUE(test::throws(ErrorCode::bad_data, {"not UTF-8", "byte 4"},
                             [&] { tokenizer.encode("a€" + bad); }));
  }
}

}  // namespace
}  // namespace russet::data
