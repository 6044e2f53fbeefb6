#pragma once

#include <string>
#include <string_view>

#include "russet/description.h"
#include "russet/feature.h"

namespace russet::data {

/// How a value that is written as text is to be read.
struct Notation {
  /// That of relative paths; empty for the working folder.
  std::string folder;
  bool has_decimal_commas = false;
  /// Whether one number may fill a whole array.
  bool fills = false;
};

/// One number, "true" or "false". Throws otherwise.
double read_number(std::string_view text, const Notation& notation);

/// One or more, between spaces or in brackets. Throws otherwise.
std::vector<double> read_numbers(std::string_view text, const Notation& notation);

/// The value of an input: text, a number, a list of numbers, JSON, or the path of an array or an
/// image.
Feature read_value(std::string_view text, const FeatureDescription& input,
                   const Notation& notation);

}  // namespace russet::data
