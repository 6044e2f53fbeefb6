#include "russet/internal/numbers.h"

#include <gtest/gtest.h>

#include <cmath>
#include <optional>

namespace russet {
namespace {

template <typename Number>
std::optional<Number> number_in(std::string_view text) {
  Number value = 0;
  return read_number(text, value) ? std::optional(value) : std::nullopt;
}

// With libc++ these take another path, which must agree.
TEST(Numbers, AreReadWholeAndToTheNearest) {
  EXPECT_EQ(number_in<double>("-12.5e-1"), -1.25);
  EXPECT_EQ(number_in<double>(std::string_view("0.15", 3)), 0.1);
  EXPECT_EQ(number_in<double>("5e-324"), 0x1p-1074);
  EXPECT_EQ(number_in<double>("-inf"), -INFINITY);
  EXPECT_TRUE(std::isnan(number_in<double>("nan").value()));
  // Through a double, this would tie and round down.
  EXPECT_EQ(number_in<float>("1.00000005960464477539062500000001"), 0x1.000002p0F);
  EXPECT_EQ(number_in<int>("010"), 10);
}

TEST(Numbers, NothingElseIsTaken) {
  for (const char* text :
       {"", " 1", "1 ", "+1", "1,5", "0x10", "1e", "1e999", "1e-999", "-", "."}) {
    EXPECT_EQ(number_in<double>(text), std::nullopt) << text;
    EXPECT_EQ(number_in<int>(text), std::nullopt) << text;
  }
  EXPECT_EQ(number_in<float>("1e39"), std::nullopt);
}

TEST(Numbers, InHexadecimal) {
  double value = 0;
  EXPECT_TRUE(read_hexadecimal("1.8p+3", value));
  EXPECT_EQ(value, 12);
  for (const char* text : {"", "-1p0", "0x1p0", "1p", "g"})
    EXPECT_FALSE(read_hexadecimal(text, value)) << text;
}

}  // namespace
}  // namespace russet
