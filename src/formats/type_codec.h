#pragma once

#include <string>
#include <string_view>

#include "ir/program.h"

namespace russet::formats {

/// If ir::Type cannot represent the whole message, the encoding is kept in `opaque`.
ir::Type decode_type(std::string_view encoded);

/// Returns the original encoding, unless the type has been changed since.
std::string encode_type(const ir::Type& type);

}  // namespace russet::formats
