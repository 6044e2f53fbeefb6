#pragma once

#include <string>

#include "check/rule.h"

namespace russet::rules {

/// Moves to fp32 the values that fp16 cannot hold, and so the ops that make or read one, and no
/// others. `graph` has the history of a run at Precision::fp32, and `copy` is a copy of its
/// function. Returns those ops as a list for the report; empty if there are none.
std::string keep_in_fp32(const Graph& graph, ir::Function& copy);

}  // namespace russet::rules
