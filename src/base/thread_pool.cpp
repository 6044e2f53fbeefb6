#include "base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/platform.h"

namespace russet {
namespace {

using Body = FunctionRef<void(int64_t, int)>;

constexpr int kMaxThreads = 1024;
constexpr size_t kCacheLine = 64;

/// A number that is greater in a forked child than in its parent.
int fork_depth() {
  static std::atomic<int> depth = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth;
}

void cpu_relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// A condition variable for a predicate on atomics. Waiters spin before they sleep, since a model's
/// next op usually comes sooner than a sleeping thread could be woken.
class SpinCondition {
 public:
  template <typename Ready>
  void wait(Ready ready) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::microseconds(300);
    do {
      for (int spin = 0; spin < 128; ++spin) {
        if (ready()) return;
        cpu_relax();
      }
      std::this_thread::yield();  // The thread that we wait for may need this core.
    } while (Clock::now() < deadline);
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wakeup_.wait(lock, ready);
    --sleepers_;
  }

  /// Call this after making the condition true.
  void notify() {
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    wakeup_.notify_all();
  }

 private:
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable wakeup_;
};

/// The threads that a pool has in one process. They run one job at a time.
class WorkerGroup {
 public:
  explicit WorkerGroup(int size) : ranges_(size) {}
  ~WorkerGroup() {
    stopping_ = true;
    posted_.notify();
    for (std::thread& thread : threads_) thread.join();
  }

  /// True in a forked child, where the threads do not exist and their locks and handles are
  /// unusable.
  bool predates_fork() const { return fork_depth_ != fork_depth(); }

  /// False if another job is running.
  bool try_run(int64_t tasks, Body body) {
    const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> busy_guard(
        busy_.exchange(true) ? nullptr : &busy_, [](std::atomic<bool>* busy) { *busy = false; });
    if (!busy_guard) return false;
    if (phase_ == 0) start_threads();
    partition(tasks);
    body_ = &body;
    ++phase_;
    posted_.notify();
    run_tasks(0);
    ++phase_;  // Closes the job. Workers that have not joined it are not waited for.
    finished_.wait([this] { return active_workers_ == 0; });
    if (failed_.exchange(false)) std::rethrow_exception(std::exchange(error_, nullptr));
    return true;
  }

 private:
  /// The tasks that a worker runs before it steals from others. It gets the same part of every
  /// loop, so what it wrote for one op is still in its cache for the next.
  struct alignas(kCacheLine) TaskRange {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  int size() const { return static_cast<int>(ranges_.size()); }

  void start_threads() {
    for (int worker = static_cast<int>(threads_.size()) + 1; worker < size(); ++worker) {
      try {
        threads_.emplace_back([this, worker] { worker_loop(worker); });
      } catch (const std::system_error&) {
        return;  // The system has no more threads. Those that exist steal the other ranges.
      }
    }
  }

  void partition(int64_t tasks) {
    int64_t begin = 0;
    for (int worker = 0; worker < size(); ++worker) {
      ranges_[worker].next.store(begin, std::memory_order_relaxed);
      begin += tasks / size() + (worker < tasks % size() ? 1 : 0);
      ranges_[worker].end = begin;
    }
  }

  void run_tasks(int worker) {
    try {
      for (int i = 0; i < size(); ++i) {
        TaskRange& range = ranges_[(worker + i) % size()];
        while (range.next.load(std::memory_order_relaxed) < range.end && !failed_) {
          const int64_t task = range.next.fetch_add(1, std::memory_order_relaxed);
          if (task >= range.end) break;
          Heartbeat::beat();
          (*body_)(task, worker);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void worker_loop(int worker) {
    uint64_t last_phase = 0;
    while (true) {
      posted_.wait([&] { return stopping_ || phase_ > last_phase; });
      if (stopping_) return;
      ++active_workers_;
      const uint64_t phase = phase_;
      if (phase % 2 == 1) run_tasks(worker);
      last_phase = phase + phase % 2;
      if (--active_workers_ == 0) finished_.notify();
    }
  }

  const int fork_depth_ = fork_depth();
  std::vector<std::thread> threads_;
  std::vector<TaskRange> ranges_;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
  SpinCondition posted_;
  SpinCondition finished_;
  /// Odd while a job may be joined.
  alignas(kCacheLine) std::atomic<uint64_t> phase_ = 0;
  std::atomic<bool> stopping_ = false;
  const Body* body_ = nullptr;
  alignas(kCacheLine) std::atomic<int> active_workers_ = 0;
};

}  // namespace

struct ThreadPool::Impl {
  explicit Impl(int threads) : size(threads) {}
  ~Impl() {
    const WorkerGroup* last = current;
    if (last != nullptr && !last->predates_fork()) delete last;
  }

  /// Takes no lock, since fork() could copy one that is held. A group from before a fork is leaked.
  WorkerGroup& workers() {
    WorkerGroup* found = current;
    if (found != nullptr && !found->predates_fork()) return *found;
    auto fresh = std::make_unique<WorkerGroup>(size);
    return current.compare_exchange_strong(found, fresh.get()) ? *fresh.release() : *found;
  }

  const int size;
  std::atomic<WorkerGroup*> current = nullptr;
};

ThreadPool::ThreadPool(int threads) {
  if (threads < 0 || threads > kMaxThreads) {
    fail(ErrorCode::bad_argument, "the number of threads must be from 0 to {}, not {}", kMaxThreads,
         threads);
  }
  impl_ = std::make_unique<Impl>(threads == 0 ? available_cores() : threads);
}

ThreadPool::~ThreadPool() = default;

int ThreadPool::size() const { return impl_->size; }

void ThreadPool::run(int64_t tasks, Body body) {
  if (tasks > 1 && size() > 1 && impl_->workers().try_run(tasks, body)) return;
  for (int64_t task = 0; task < tasks; ++task) {
    if (task > 0) Heartbeat::beat();
    body(task, 0);
  }
}

void ThreadPool::split(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body) {
  if (count <= 0) return;
  if (size() == 1 || count <= grain) return body(0, count);
  // Four ranges for each thread, so that the others can take over from a slow one.
  const int64_t step = round_up(ceil_div(count, int64_t{4} * size()), std::max<int64_t>(grain, 1));
  run(ceil_div(count, step),
      [&](int64_t task, int /*worker*/) { body(task * step, std::min(count, (task + 1) * step)); });
}

}  // namespace russet
