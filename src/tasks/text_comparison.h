#pragma once

#include "language/model.h"
#include "russet/compare.h"

namespace russet::tasks {

/// Runs two language models side by side, and fills in the report's samples, outputs, layers and
/// text. It holds a few rows of logits, and one number for each token.
void compare_on_text(const language::Parts& a, const language::Parts& b, const Text& text,
                     const runtime::SessionOptions& session, const CompareOptions& options,
                     CompareReport& report);

}  // namespace russet::tasks
