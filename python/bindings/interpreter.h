#pragma once

#include <optional>

#include "bindings.h"
#include "russet/progress.h"

namespace russet::python {

// Leaving and re-entering the interpreter. Once it has begun to end, Python kills any other thread
// that asks for the GIL, which aborts a thread with C++ on its stack. So at exit such threads are
// stopped first.

/// Unwinds a thread's work when the interpreter is about to end. It becomes SystemExit.
struct InterpreterExit {};

/// Makes the interpreter's end wait for a call. Converting a value runs Python code, which may
/// hand the GIL over, so the whole call counts.
class InCall {
 public:
  InCall();
  InCall(const InCall&) = delete;
  InCall& operator=(const InCall&) = delete;
  ~InCall();
};

/// For each binding that gives up the GIL or runs Python code.
inline constexpr nb::call_guard<InCall> kAwaited;

/// Gives up the GIL for some work within such a call.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

/// Takes the GIL back within such work, to call Python.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil();

 private:
  std::optional<nb::gil_scoped_acquire> gil_;
};

/// A callback for work that runs without the GIL. It lets Ctrl-C and the interpreter's end through,
/// and passes each step on to `callback(stage, done, total)`, which may be None and must outlive
/// the result. What either raises unwinds the work.
ProgressCallback to_progress(nb::handle callback);

}  // namespace russet::python
