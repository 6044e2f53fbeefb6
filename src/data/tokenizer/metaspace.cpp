#include "data/tokenizer/metaspace.h"

namespace russet::data {

Metaspace::Metaspace(const Section& step)
    : replacement(step["replacement"].character()), split(step["split"].flag(true)) {
  // The last two are in older files.
  step.allow_only(
      {"type", "replacement", "prepend_scheme", "split", "add_prefix_space", "str_rep"});
  const Section scheme = step["prepend_scheme"];
  const std::string name = scheme.is_null() ? "always" : scheme.text();
  if (name == "never" || !step["add_prefix_space"].flag(true)) {
    prepend = Prepend::never;
  } else if (name == "first") {
    prepend = Prepend::first;
  } else if (name != "always") {
    scheme.refuse(name, "always, first and never");
  }
}

}  // namespace russet::data
