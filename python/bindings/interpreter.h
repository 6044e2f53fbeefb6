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

/// Gives up the GIL for some work.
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
