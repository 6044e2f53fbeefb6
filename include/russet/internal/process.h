#pragma once

namespace russet {

/// Removes what unfinished outputs have written, in a process that is about to end without
/// unwinding them.
void discard_unfinished_outputs();

}  // namespace russet
