#include "data/tokenizer/normalizer.h"

#include "data/tokenizer/pattern.h"
#include "data/tokenizer/unicode.h"

namespace russet::data {

Normalizer::Normalizer(const Section& section) {
  Growth growth;
  for (const Section& step : section.steps("normalizers")) {
    const std::string& type = step.type();
    if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
      step.allow_only({"type"});
      const NormalForm form{.compatibility = type[2] == 'K', .compose = type.back() == 'C'};
      growth.multiply(form.compatibility ? 11 : 3, step);
      steps_.emplace_back([form](std::string_view text) { return to_normal_form(text, form); });
    } else if (type == "Prepend") {
      step.allow_only({"type", "prepend"});
      const std::string prefix = step["prepend"].text();
      growth.multiply(1 + static_cast<double>(prefix.size()), step);
      steps_.emplace_back([prefix](std::string_view text) {
        return text.empty() ? std::string() : prefix + std::string(text);
      });
    } else if (type == "Replace") {
      steps_.emplace_back(Replacement(step, growth));
    } else {
      step.refuse(type, "Sequence, NFC, NFD, NFKC, NFKD, Prepend and Replace");
    }
  }
}

std::string Normalizer::operator()(std::string_view text) const {
  std::string result(text);
  for (const auto& step : steps_) result = step(result);
  return result;
}

}  // namespace russet::data
