#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/function_ref.h"

struct pcre2_real_code_8;

namespace russet::data {

using OnMatch = FunctionRef<void(size_t start, size_t end)>;

/// A regular expression that was written for Oniguruma, as those in tokenizer.json are, and is run
/// by PCRE2. Copies share the compiled code.
class Regex {
 public:
  /// Refuses syntax to which the two give different meanings. `name` is what errors call it.
  Regex(std::string_view expression, std::string name);

  /// Finds the matches from left to right. `text` must be valid UTF-8.
  void find_all(std::string_view text, OnMatch on_match) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
  std::string name_;
};

}  // namespace russet::data
