#pragma once

#include <string_view>

namespace russet {

/// How a quantized or compressed model compares with its original.
enum class Verdict {
  unmeasured,  ///< There was no data, or the check was turned off.
  good,
  doubtful,  ///< It has lost more than is usual, or the samples cannot tell.
  broken,
};
constexpr std::string_view spellings(Verdict /*any*/) { return "unmeasured|good|doubtful|broken"; }

std::string_view to_string(Verdict verdict);

}  // namespace russet
