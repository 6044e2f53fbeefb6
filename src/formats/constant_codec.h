#pragma once

#include <string>
#include <string_view>

#include "formats/weight_file.h"
#include "ir/program.h"

// MIL's Value message: a constant and its type. The fields of it that Russet does not know are the
// inner UnknownFields of ir::Value::opaque.

namespace russet::formats {

/// Returns a literal, whose constant matches its type.
ir::Value decode_constant(std::string_view encoded, WeightReader& weights);
std::string encode_constant(const ir::Value& value, ir::Opset opset, WeightWriter& weights);

/// Makes a literal the value of a `const` op's output. Their types must match.
void set_const_value(ir::Value& output, const ir::Value& literal);

/// A string scalar, as an op's name is.
std::string decode_string(std::string_view encoded);
std::string encode_string(std::string_view text);

}  // namespace russet::formats
