#include "cpu/executable.h"

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/report_progress.h"
#include "base/stopwatch.h"
#include "cpu/arena.h"

namespace russet::cpu {
namespace {

/// Its scratch holds the address of each buffer, and then the arena.
class Executable final : public backend::Executable {
 public:
  Executable(const ir::Function& function, Schedule schedule, ThreadPool& pool)
      : function_(function),
        schedule_(std::move(schedule)),
        arena_(lay_out_arena(schedule_)),
        arena_start_(round_up(std::ssize(schedule_.buffers) * int64_t{sizeof(void*)},
                              AlignedBuffer::kAlignment)),
        pool_(pool) {}

  int64_t scratch_bytes() const override { return checked_add(arena_start_, arena_.bytes); }

  int64_t private_bytes() const override {
    // A kernel's captures are hidden inside its std::function. This is a generous mean.
    constexpr size_t kStepBytes = sizeof(Step) + 768;
    return schedule_.private_bytes +
           static_cast<int64_t>(schedule_.steps.size() * kStepBytes +
                                schedule_.buffers.size() * sizeof(Buffer));
  }

  std::span<const backend::Takeover> takeovers() const override { return schedule_.takeovers; }

  void run(std::byte* scratch, backend::Arguments given,
           const backend::Hooks& hooks) const override {
    auto* const addresses = reinterpret_cast<void**>(scratch);
    for (BufferId id = 0; id < schedule_.buffers.size(); ++id)
      addresses[id] = address_of(id, scratch, given);

    const Frame frame{addresses, pool_, hooks.observe, hooks.next_seed, given, hooks.journal};
    for (const Step& step : schedule_.steps) {
      if (hooks.progress != nullptr) report_progress(*hooks.progress, {"running"});
      if (hooks.profiler == nullptr) {
        run_step(step, frame);
        continue;
      }
      const Stopwatch stopwatch;
      run_step(step, frame);
      (*hooks.profiler)({step.op, step.converts, step.flops, stopwatch.seconds()});
    }
  }

 private:
  void* address_of(BufferId id, std::byte* scratch, backend::Arguments given) const {
    const Buffer& buffer = schedule_.buffers[id];
    if (buffer.host != 0) return address_of(buffer.host, scratch, given);
    switch (buffer.kind) {
      case Buffer::Kind::temporary: return scratch + arena_start_ + arena_.offsets[id];
      case Buffer::Kind::held: return const_cast<std::byte*>(buffer.contents.get());
      case Buffer::Kind::input:
      case Buffer::Kind::output: return given(buffer.value).data;
      case Buffer::Kind::null: break;
    }
    return nullptr;
  }

  void run_step(const Step& step, const Frame& frame) const {
    try {
      for (const Kernel& kernel : step.kernels) kernel(frame);
    } catch (Error& error) {
      if (step.op != nullptr) error.locate({.op = ir::describe(function_, *step.op)});
      throw;
    }
  }

  const ir::Function& function_;
  const Schedule schedule_;
  const ArenaLayout arena_;
  const int64_t arena_start_;
  ThreadPool& pool_;
};

}  // namespace

std::unique_ptr<backend::Executable> make_executable(const ir::Function& function,
                                                     Schedule schedule, ThreadPool& pool) {
  return std::make_unique<Executable>(function, std::move(schedule), pool);
}

}  // namespace russet::cpu
