#include "tasks/text_faults.h"

#include "language/sequence.h"
#include "tasks/steady_progress.h"

namespace russet::tasks {
namespace {

class UntilFault : public runtime::Observer {
 public:
  explicit UntilFault(analysis::BadValueLog& log) : log_(log) {}

  void observe(const ir::Function& function, ir::ValueId value, const TensorView& tensor) override {
    if (!log_.has_fault()) log_.observe(function, value, tensor);
  }

 private:
  analysis::BadValueLog& log_;
};

}  // namespace

int64_t find_first_fault(const language::Model& model, const language::Windows& windows,
                         analysis::BadValueLog& log, const ProgressCallback& callback) {
  SteadyProgress progress(callback, "checking", windows.count());
  UntilFault observer(log);
  language::Sequence sequence(model);
  const auto feed = [&](std::span<const int32_t> tokens) {
    if (!log.has_fault()) sequence.append(tokens, std::ssize(tokens));
    for (size_t i = 0; i < tokens.size() && !log.has_fault(); ++i) {
      sequence.next_logits(progress.context(&observer));
    }
  };
  int64_t begun = 0;
  while (begun < windows.count() && !log.has_fault()) {
    progress.report(begun);
    const std::span<const int32_t> window = windows[begun];
    log.follow(windows.name(begun++), [&] {
      // As in generating, a prompt is followed by a single token, which may take another function.
      const size_t prompt = model.has_states() ? window.size() - 1 : window.size();
      sequence.reset();
      feed(window.first(prompt));
      feed(window.subspan(prompt));
    });
  }
  return begun;
}

}  // namespace russet::tasks
