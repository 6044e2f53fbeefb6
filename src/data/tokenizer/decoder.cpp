#include "data/tokenizer/decoder.h"

#include <utility>

#include "data/tokenizer/byte_tokens.h"
#include "data/tokenizer/metaspace.h"
#include "data/tokenizer/pattern.h"
#include "data/tokenizer/utf8.h"

namespace russet::data {
namespace {

using Tokens = Decoder::Tokens;

std::string joined(const Tokens& tokens) {
  std::string text;
  for (const std::string& token : tokens) text += token;
  return text;
}

/// What a file without a decoder gets.
struct SpaceTokens {
  bool is_first = true;

  void operator()(Tokens& tokens, bool /*are_last*/) {
    for (std::string& token : tokens) {
      if (!std::exchange(is_first, false)) token.insert(0, " ");
    }
  }
};

struct DecodeByteLevel {
  std::string bytes;

  void operator()(Tokens& tokens, bool are_last) {
    for (const std::string& token : tokens) bytes += from_byte_level(token).value_or(token);
    std::string text;
    std::string_view rest = bytes;
    while (!rest.empty()) {
      const Utf8Scan scan = scan_utf8(rest);
      text += rest.substr(0, scan.valid);
      rest.remove_prefix(scan.valid);
      if (scan.malformed == 0 && (rest.empty() || !are_last)) break;
      text += kReplacementCharacter;
      rest.remove_prefix(scan.malformed > 0 ? scan.malformed : rest.size());
    }
    bytes.erase(0, bytes.size() - rest.size());
    tokens = {std::move(text)};
  }
};

/// A run of byte tokens that is not UTF-8 becomes one U+FFFD a byte, all of it. Whole characters
/// are not held back for that, so a stream keeps those that came before the fault.
struct DecodeByteFallback {
  std::string run;
  bool is_broken = false;

  void operator()(Tokens& tokens, bool are_last) {
    Tokens result;
    for (std::string& token : tokens) {
      if (const std::optional<char> byte = from_byte_fallback(token)) {
        run += *byte;
      } else {
        drain(result, true);
        result.push_back(std::move(token));
      }
    }
    drain(result, are_last);
    tokens = std::move(result);
  }

  void drain(Tokens& result, bool has_ended) {
    const Utf8Scan scan = scan_utf8(run);
    is_broken = is_broken || scan.malformed > 0 || (has_ended && scan.valid < run.size());
    if (is_broken) {
      result.insert(result.end(), run.size(), std::string(kReplacementCharacter));
      run.clear();
    } else if (scan.valid > 0) {
      result.push_back(run.substr(0, scan.valid));
      run.erase(0, scan.valid);
    }
    if (has_ended) is_broken = false;
  }
};

struct DecodeMetaspace {
  Pattern replacement;
  /// The first token loses its spaces, since the pre-tokenizer put one there.
  bool drops_spaces;

  void operator()(Tokens& tokens, bool /*are_last*/) {
    for (std::string& token : tokens) {
      token = replacement.replace(token, std::exchange(drops_spaces, false) ? "" : " ");
    }
  }
};

/// Takes up to `start` of a character from the start of one text, and up to `stop` from its end.
struct StripText {
  std::string character;
  int32_t start;
  int32_t stop;
  /// How many ended the text so far.
  int32_t held = 0;

  std::string next(std::string_view text, bool is_last) {
    for (; start > 0 && text.starts_with(character); --start) text.remove_prefix(character.size());
    if (!text.empty()) start = 0;
    int64_t trailing = 0;
    for (; text.ends_with(character); ++trailing) text.remove_suffix(character.size());

    std::string result;
    if (!text.empty()) {
      for (; held > 0; --held) result += character;
      result += text;
    }
    for (trailing += held; trailing > stop; --trailing) result += character;
    held = is_last ? 0 : static_cast<int32_t>(trailing);
    return result;
  }
};

Decoder::Step strip_step(const Section& step, bool is_fused) {
  step.allow_only({"type", "content", "start", "stop"});
  StripText strip{step["content"].character(), step["start"].count(), step["stop"].count()};
  if (is_fused) {
    return [strip](Tokens& tokens, bool are_last) mutable {
      tokens = {strip.next(joined(tokens), are_last)};
    };
  }
  return [strip](Tokens& tokens, bool /*are_last*/) {
    for (std::string& token : tokens) token = StripText(strip).next(token, true);
  };
}

}  // namespace

Decoder::Decoder(const Section& section) {
  if (section.is_null()) steps_.emplace_back(SpaceTokens());
  Growth growth;
  // Once tokens are fused they are parts of one text, which a stream cuts anywhere.
  bool is_fused = false;
  for (const Section& step : section.steps("decoders")) {
    const std::string& type = step.type();
    const auto need_tokens = [&] {
      if (is_fused) step.refuse(type + " after Fuse or ByteLevel", "it before them");
    };
    if (type == "ByteLevel") {
      step.allow_only({"type", "add_prefix_space", "use_regex", "trim_offsets"});
      need_tokens();
      steps_.emplace_back(DecodeByteLevel());
      is_fused = true;
    } else if (type == "ByteFallback") {
      step.allow_only({"type"});
      need_tokens();
      steps_.emplace_back(DecodeByteFallback());
    } else if (type == "Metaspace") {
      need_tokens();
      const Metaspace settings(step);
      steps_.emplace_back(DecodeMetaspace{Pattern(settings.replacement),
                                          settings.prepend != Metaspace::Prepend::never});
    } else if (type == "Replace") {
      const Replacement replace(step, growth);
      if (!is_one_character(replace.pattern.literal())) need_tokens();
      steps_.emplace_back([replace](Tokens& tokens, bool /*are_last*/) {
        for (std::string& token : tokens) token = replace(token);
      });
    } else if (type == "Strip") {
      steps_.push_back(strip_step(step, is_fused));
    } else if (type == "Fuse") {
      step.allow_only({"type"});
      is_fused = true;
    } else {
      step.refuse(type, "Sequence, ByteLevel, ByteFallback, Metaspace, Replace, Strip and Fuse");
    }
  }
}

std::string Decoder::decode(Tokens tokens, bool are_last) {
  for (Step& step : steps_) step(tokens, are_last);
  return joined(tokens);
}

}  // namespace russet::data
