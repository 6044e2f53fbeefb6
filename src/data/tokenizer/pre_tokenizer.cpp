#include "data/tokenizer/pre_tokenizer.h"

#include "base/fail.h"
#include "data/tokenizer/byte_tokens.h"
#include "data/tokenizer/metaspace.h"
#include "data/tokenizer/pattern.h"
#include "data/tokenizer/unicode_tables.h"

namespace russet::data {
namespace {

/// What becomes of a delimiter.
enum class Behavior { removed, isolated, merged_with_previous, merged_with_next, contiguous };

Behavior behavior_of(const Section& behavior) {
  const std::string& name = behavior.text();
  if (name == "Removed") return Behavior::removed;
  if (name == "Isolated") return Behavior::isolated;
  if (name == "MergedWithPrevious") return Behavior::merged_with_previous;
  if (name == "MergedWithNext") return Behavior::merged_with_next;
  if (name == "Contiguous") return Behavior::contiguous;
  behavior.refuse(name, "Removed, Isolated, MergedWithPrevious, MergedWithNext and Contiguous");
}

/// Whether two neighbouring stretches, each a delimiter or not, stay in one piece.
bool stay_together(Behavior behavior, bool left, bool right) {
  switch (behavior) {
    case Behavior::merged_with_previous: return !left && right;
    case Behavior::merged_with_next: return left && !right;
    case Behavior::contiguous: return left == right;
    default: return false;
  }
}

struct SplitStep {
  Pattern pattern;
  Behavior behavior = Behavior::isolated;
  /// Makes what lies between the matches the delimiters.
  bool invert = false;

  void operator()(TextPiece piece, OnPiece on_piece) const {
    size_t start = 0;
    size_t end = 0;
    bool ends_in_delimiter = false;
    const auto flush = [&] {
      const bool is_removed = ends_in_delimiter && behavior == Behavior::removed;
      if (end > start && !is_removed) on_piece(piece.part(start, end));
      start = end;
    };
    const auto extend = [&](size_t new_end, bool is_delimiter) {
      if (!stay_together(behavior, ends_in_delimiter, is_delimiter)) flush();
      end = new_end;
      ends_in_delimiter = is_delimiter;
    };
    pattern.find_all(piece.text, [&](size_t match_start, size_t match_end) {
      if (match_start > end) extend(match_start, invert);
      extend(match_end, !invert);
    });
    if (piece.text.size() > end) extend(piece.text.size(), invert);
    flush();
  }
};

void add_byte_level(std::vector<PreTokenizer::Step>& steps, const Section& step) {
  // Russet gives no offsets, so there are none to trim.
  step.allow_only({"type", "add_prefix_space", "use_regex", "trim_offsets"});
  if (step["add_prefix_space"].flag()) {
    steps.emplace_back([](TextPiece piece, OnPiece on_piece) {
      if (piece.text.starts_with(' ')) return on_piece(piece);
      on_piece({" " + std::string(piece.text), piece.is_first});
    });
  }
  if (step["use_regex"].flag(true)) {
    // The file leaves it implied that words are GPT-2's.
    steps.emplace_back(SplitStep{
        Pattern(Regex(R"('(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)",
                      step.name()))});
  }
  steps.emplace_back([](TextPiece piece, OnPiece on_piece) {
    on_piece({to_byte_level(piece.text), piece.is_first});
  });
}

void add_metaspace(std::vector<PreTokenizer::Step>& steps, const Metaspace& settings) {
  steps.emplace_back([settings, space = Pattern(" ")](TextPiece piece, OnPiece on_piece) {
    std::string text = space.replace(piece.text, settings.replacement);
    const bool wants_one = settings.prepend == Metaspace::Prepend::always ||
                           (settings.prepend == Metaspace::Prepend::first && piece.is_first);
    if (wants_one && !text.starts_with(settings.replacement)) text.insert(0, settings.replacement);
    on_piece({text, piece.is_first});
  });
  if (settings.split) {
    steps.emplace_back(SplitStep{Pattern(settings.replacement), Behavior::merged_with_next});
  }
}

}  // namespace

PreTokenizer::PreTokenizer(const Section& section) {
  Growth growth;
  for (const Section& step : section.steps("pretokenizers")) {
    const std::string& type = step.type();
    if (type == "ByteLevel") {
      growth.multiply(4, step);
      add_byte_level(steps_, step);
    } else if (type == "Metaspace") {
      growth.multiply(5, step);
      add_metaspace(steps_, Metaspace(step));
    } else if (type == "Split") {
      step.allow_only({"type", "pattern", "behavior", "invert"});
      steps_.emplace_back(SplitStep{Pattern(step["pattern"]), behavior_of(step["behavior"]),
                                    step["invert"].flag(false)});
    } else if (type == "Digits") {
      step.allow_only({"type", "individual_digits"});
      const bool singly = step["individual_digits"].flag();
      const std::string digits = fmt::format(R"([\p{{N}}{}]{})", kNewestNumbers, singly ? "" : "+");
      steps_.emplace_back(SplitStep{Pattern(Regex(digits, step.name()))});
    } else {
      step.refuse(type, "Sequence, ByteLevel, Split, Digits and Metaspace");
    }
  }
}

void PreTokenizer::cut_from(size_t step, TextPiece piece, OnPiece on_word) const {
  if (step == steps_.size()) return on_word(piece);
  steps_[step](piece, [&](TextPiece part) { cut_from(step + 1, part, on_word); });
}

}  // namespace russet::data
