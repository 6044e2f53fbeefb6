#include "interpreter.h"

#include <nanobind/stl/optional.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "russet/internal/process.h"
#include "values.h"

namespace russet::python {
namespace {

using Clock = std::chrono::steady_clock;

enum class Phase {
  running,
  exiting,    ///< Other threads are being stopped.
  abandoned,  ///< Those that were still in a callback have been given up on.
};

std::atomic<Phase> phase = Phase::running;
thread_local bool is_exiting_thread = false;
// These two change only under the GIL.
int threads_in_calls = 0;
int threads_in_callbacks = 0;

void throw_if_exiting() {
  if (phase != Phase::running && !is_exiting_thread) throw InterpreterExit();
}

/// Work in C++ stops at its next report of progress. A callback may never return, so it gets a
/// moment.
void stop_other_threads() {
  constexpr std::chrono::milliseconds kGrace{500};
  is_exiting_thread = true;
  phase = Phase::exiting;
  const Clock::time_point deadline = Clock::now() + kGrace;
  while (threads_in_calls > (Clock::now() < deadline ? 0 : threads_in_callbacks)) {
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  phase = Phase::abandoned;
  discard_unfinished_outputs();
}

class Relay {
 public:
  explicit Relay(nb::handle callback) : callback_(callback.is_none() ? nb::handle() : callback) {}

  bool operator()(const Progress& progress) {
    throw_if_exiting();
    const bool has_news =
        callback_.is_valid() && (progress.done != done_ || progress.stage != stage_);
    if (!has_news && Clock::now() < next_check_) return true;

    const WithGil gil;
    next_check_ = Clock::now() + kCheckInterval;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!has_news) return true;
    stage_ = progress.stage;
    done_ = progress.done;
    return !callback_(to_text(stage_), done_, progress.total).is(nb::bool_(false));
  }

 private:
  // Taking the GIL can mean waiting for another thread, so it is not done for each op.
  static constexpr std::chrono::milliseconds kCheckInterval{100};

  nb::handle callback_;
  std::string stage_;
  int64_t done_ = -1;
  Clock::time_point next_check_ = Clock::now() + kCheckInterval;
};

}  // namespace

InCall::InCall() {
  throw_if_exiting();
  ++threads_in_calls;
}

InCall::~InCall() { --threads_in_calls; }

WithoutGil::WithoutGil() {
  throw_if_exiting();
  state_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() { PyEval_RestoreThread(state_); }

WithGil::WithGil() {
  throw_if_exiting();
  gil_.emplace();
  ++threads_in_callbacks;
}

WithGil::~WithGil() {
  if (phase == Phase::abandoned && !is_exiting_thread) {
    // Its outputs are gone, so it must not go on. If Python is killing it, it holds no GIL.
    if (Py_IsInitialized() != 0) PyEval_SaveThread();
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
  --threads_in_callbacks;
}

ProgressCallback to_progress(nb::handle callback) { return Relay(callback); }

void bind_interpreter(nb::module_& /*module*/) {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(stop_other_threads));
  pthread_atfork(nullptr, nullptr, [] { threads_in_calls = threads_in_callbacks = 0; });
}

}  // namespace russet::python
