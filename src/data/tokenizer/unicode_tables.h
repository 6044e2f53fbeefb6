#pragma once

namespace russet::data {

struct CodeRange {
  char32_t first;
  char32_t last;
};

struct StandIn {
  char32_t first;
  char32_t last;
  char32_t stand_in;
};

/// The joiners, and letters in circles and squares.
inline constexpr CodeRange kOtherWordCharacters[] = {
    {0x200C, 0x200D}, {0x24B6, 0x24E9}, {0x1F130, 0x1F149}, {0x1F150, 0x1F169}, {0x1F170, 0x1F189}};

/// PCRE2 takes U+180E for a space.
inline constexpr StandIn kStandIns[] = {{0x180E, 0x180E, 0x200B}};

/// utf8proc drops U+11A7 after a Hangul syllable.
inline constexpr CodeRange kNeverNormalized[] = {{0x11A7, 0x11A7}};

}  // namespace russet::data
