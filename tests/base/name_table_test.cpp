#include "base/name_table.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace russet {
namespace {

TEST(NameTable, AgreesWithAMap) {
  std::seed_seq seed{1};
  std::minstd_rand random(seed);
  NameTable<int> table;
  std::map<std::string, int> map;
  for (int i = 0; i < 5000; ++i) {
    const std::string name = std::to_string(random() % 3000).substr(1);
    EXPECT_EQ(table.find(name) != nullptr, map.contains(name));
    const auto [value, is_new] = table.add(name, i);
    const auto [entry, was_added] = map.emplace(name, i);
    EXPECT_EQ(is_new, was_added);
    EXPECT_EQ(*value, entry->second);
  }
}

}  // namespace
}  // namespace russet
