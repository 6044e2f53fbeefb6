#include "data/tokenizer/post_processor.h"

#include "base/fail.h"

namespace russet::data {
namespace {

void read_template(const Section& step, int64_t size, PostProcessor& result) {
  constexpr size_t kMostTokens = 1024;
  // Russet encodes one text at a time, so the template for a pair never applies.
  step.allow_only({"type", "single", "pair", "special_tokens"});
  const Section single = step["single"];
  int texts = 0;
  for (const Section& item : single.items()) {
    const Section special = item["SpecialToken"];
    if (special.is_null()) {
      require(item["Sequence"]["id"].text() == "A", "{} must be the text A", item.name());
      ++texts;
      continue;
    }
    std::vector<int32_t>& ids = texts == 0 ? result.before : result.after;
    for (const Section& id : step["special_tokens"][special["id"].text()]["ids"].items()) {
      require(id.count() < size, "{} is {}, but there are only {} tokens", id.name(), id.count(),
              size);
      ids.push_back(id.count());
    }
    if (ids.size() > kMostTokens) {
      single.refuse("so long a template", fmt::format("{} tokens on each side", kMostTokens));
    }
  }
  if (texts != 1) single.refuse(fmt::format("a template with the text {} times", texts), "it once");
}

}  // namespace

PostProcessor::PostProcessor(const Section& section, int64_t size) {
  bool has_template = false;
  for (const Section& step : section.steps("processors")) {
    if (step.type() == "ByteLevel") {
      // It changes only offsets, which Russet does not give.
      step.allow_only({"type", "add_prefix_space", "use_regex", "trim_offsets"});
    } else if (step.type() == "TemplateProcessing") {
      if (has_template) step.refuse("a second TemplateProcessing", "one");
      has_template = true;
      read_template(step, size, *this);
    } else {
      step.refuse(step.type(), "Sequence, ByteLevel and TemplateProcessing");
    }
  }
}

}  // namespace russet::data
