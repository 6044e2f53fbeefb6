// Keeps signatures.md and the manual's list of ops equal to the registry. With RUSSET_UPDATE_DOCS
// set, it writes them.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>
#include <utility>

#include "ir/custom_code.h"
#include "ops/registry.h"

namespace russet::ops {
namespace {

std::string describe(const Parameter& parameter) {
  std::string name(parameter.name);
  if (parameter.variadic) name += "...";
  if (!parameter.default_value.empty()) {
    name += fmt::format("={}", parameter.default_value);
  } else if (parameter.optional) {
    name += "?";
  }
  std::string types(parameter.types);
  std::replace(types.begin(), types.end(), '|', ' ');
  return fmt::format("`{}` {}{}", name, parameter.need == Need::constant ? "const " : "", types);
}

std::string op_table() {
  std::string table;
  for (const Definition& definition : all_definitions()) {
    if (definition.name == ir::kCustomOp) continue;
    std::string inputs;
    for (const Parameter& parameter : definition.parameters) {
      inputs += (inputs.empty() ? "" : "; ") + describe(parameter);
    }
    table += fmt::format("| `{}` | {} | {} |\n", definition.name, ir::minimum_os(definition.since),
                         inputs);
  }
  return table;
}

std::string op_list() {
  constexpr size_t kWidth = 100;
  std::set<std::string_view> names;
  for (const Definition& definition : all_definitions()) names.insert(definition.name);
  names.erase(ir::kCustomOp);
  std::string list;
  std::string line;
  for (const std::string_view name : names) {
    if (line.size() + 1 + name.size() > kWidth) list += std::exchange(line, "") + "\n";
    if (!line.empty()) line += ' ';
    line += name;
  }
  return list + line + "\n";
}

/// The text lies between `opening` and `closing`, or the end of the file if that is empty.
void expect_generated(const char* path, std::string_view opening, std::string_view closing,
                      const std::string& text) {
  std::ifstream file(path);
  const std::string page(std::istreambuf_iterator<char>(file), {});
  const size_t found = page.find(opening);
  ASSERT_NE(found, std::string::npos) << "run this from the root of the repository";
  const size_t start = found + opening.size();
  const size_t end = closing.empty() ? page.size() : page.find(closing, start);
  ASSERT_NE(end, std::string::npos);
  if (std::getenv("RUSSET_UPDATE_DOCS") != nullptr) {
    ASSERT_TRUE(std::ofstream(path)
                << page.substr(0, start) << text << page.substr(end) << std::flush);
    GTEST_SKIP() << "wrote " << path;
  }
  EXPECT_EQ(page.substr(start, end - start), text)
      << path << " is stale: run this test again with RUSSET_UPDATE_DOCS=1";
}

TEST(OpTable, MatchesTheRegistry) {
  expect_generated("tests/ops/signatures.md", "| Op | From | Inputs |\n|---|---|---|\n", "",
                   op_table());
}

TEST(OpTable, TheManualListsEachOp) {
  expect_generated("docs/reference.md", "op_table_test.cpp -->\n```text\n", "```", op_list());
}

}  // namespace
}  // namespace russet::ops
