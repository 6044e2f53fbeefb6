#include "data/tokenizer/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <cctype>
#include <new>
#include <optional>

#include "base/fail.h"
#include "data/tokenizer/unicode.h"
#include "data/tokenizer/utf8.h"

namespace russet::data {
namespace {

template <typename T>
std::unique_ptr<T, void (*)(T*)> owned(T* object, void (*release)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, release};
}

std::string pcre2_message(int code) {
  PCRE2_UCHAR message[256] = {};
  pcre2_get_error_message(code, message, sizeof message);
  return reinterpret_cast<const char*>(message);
}

/// `rest` up to and with the first character, from `from` on, that is not among `characters`.
std::string_view through(std::string_view rest, std::string_view characters, size_t from) {
  return rest.substr(0, std::min(rest.find_first_not_of(characters, from), rest.size() - 1) + 1);
}

/// The escape that starts `rest`, if the two libraries read it differently.
std::string_view foreign_escape(std::string_view rest) {
  if (rest.size() < 2 || std::isalnum(static_cast<uint8_t>(rest[1])) == 0) return {};
  if (std::string_view("sSdDrntfaeAzZu").find(rest[1]) != rest.npos) return {};
  const std::string_view tail = rest.substr(2);
  if (rest[1] == 'x' && !tail.empty() && (tail[0] == '{' || tail[0] < '8')) return {};
  if ((rest[1] != 'p' && rest[1] != 'P') || !tail.starts_with('{')) return rest.substr(0, 2);
  // Only general categories: scripts take in their extensions in one library and not in the other.
  const std::string_view property = tail.substr(0, tail.find('}'));
  const bool is_category = property.size() <= 3 && property != "{Yi";
  return is_category ? std::string_view() : rest.substr(0, property.size() + 3);
}

/// Likewise for a group or a count of repeats.
std::string_view foreign_operator(std::string_view rest) {
  if (rest.starts_with("(*") || rest.starts_with("{,")) return rest.substr(0, 2);
  if (rest.starts_with("(?")) {
    for (const std::string_view start : {":", "=", "!", ">", "<=", "<!", "i:", "-i:"}) {
      if (rest.substr(2).starts_with(start)) return {};
    }
    return through(rest, "imsx-", 2);
  }
  if (!rest.starts_with('{')) return {};
  const std::string_view repeats = through(rest, "0123456789,", 1);
  if (!repeats.ends_with('}')) return {};
  const std::string_view after = rest.substr(repeats.size(), 1);
  const bool differs = after == "+" || (after == "?" && repeats.find(',') == rest.npos);
  return differs ? rest.substr(0, repeats.size() + 1) : std::string_view();
}

/// The expression in PCRE2's syntax.
std::string translated(std::string_view rest, const std::string& name) {
  std::string result = "(*LF)";
  bool is_in_class = false;
  while (!rest.empty()) {
    std::string_view foreign;
    size_t length = 1;
    if (rest[0] == '\\') {
      foreign = foreign_escape(rest);
      length = rest.substr(std::min<size_t>(2, rest.size())).starts_with('{') &&
                       std::string_view("pPx").find(rest[1]) != rest.npos
                   ? std::min(rest.find('}'), rest.size() - 1) + 1
                   : 2;
    } else if (is_in_class) {
      if (rest[0] == '[' || rest.starts_with("&&"))
        foreign = rest.substr(0, rest[0] == '[' ? 1 : 2);
      is_in_class = rest[0] != ']';
    } else if (rest[0] == '[') {
      is_in_class = true;
      length += rest.substr(length).starts_with('^') ? 1 : 0;
      length += rest.substr(length).starts_with(']') ? 1 : 0;
    } else {
      foreign = foreign_operator(rest);
    }
    if (!foreign.empty()) {
      fail(ErrorCode::unsupported, "{}: '{}'{} is not supported in a regular expression", name,
           foreign, is_in_class ? " within brackets" : "");
    }
    if (rest.starts_with("\\u")) {
      result += fmt::format("\\x{{{}}}", rest.substr(2, 4));
      length = 6;
    } else {
      result += rest.substr(0, length);
    }
    rest.remove_prefix(std::min(length, rest.size()));
  }
  return result;
}

}  // namespace

Regex::Regex(std::string_view expression, std::string name) : name_(std::move(name)) {
  const std::string source = translated(expression, name_);
  int error = 0;
  size_t offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                            PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &error, &offset, nullptr),
              pcre2_code_free);
  if (!code_) {
    fail(ErrorCode::bad_model, "{} is not a regular expression: {}", name_, pcre2_message(error));
  }
  // Where this fails, the interpreter does the work.
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

void Regex::find_all(std::string_view text, OnMatch on_match) const {
  const std::optional<std::string> changed = with_stand_ins(text);
  if (changed) text = *changed;

  const auto match = owned(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const auto limits = owned(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  // A sound expression steps back through a run of one character a few times, however long it is.
  pcre2_set_match_limit(limits.get(), std::min<uint64_t>(100'000 + 32 * text.size(), UINT32_MAX));
  constexpr uint32_t kHeapKibibytes = 128 << 10;
  pcre2_set_heap_limit(limits.get(), kHeapKibibytes);
  const auto search = [&](size_t from, uint32_t options) {
    return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                       options | PCRE2_NO_UTF_CHECK, match.get(), limits.get());
  };

  const size_t* found = pcre2_get_ovector_pointer(match.get());
  size_t last_end = text.npos;
  for (size_t from = 0;;) {
    int result = search(from, 0);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = search(from, PCRE2_NO_JIT);
    if (result == PCRE2_ERROR_NOMATCH) return;
    if (result < 0) {
      fail(ErrorCode::unsupported, "{} is too costly to match on this text: {}", name_,
           pcre2_message(result));
    }
    // An empty match does not count right after another match.
    if (found[1] != last_end) {
      on_match(found[0], found[1]);
      from = last_end = found[1];
    } else if (from < text.size()) {
      next_character(text, from);
    } else {
      return;
    }
  }
}

}  // namespace russet::data
