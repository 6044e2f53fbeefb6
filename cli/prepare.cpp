#include "russet/prepare.h"

#include "options.h"
#include "progress_line.h"
#include "terminal.h"

namespace russet::cli {
namespace {

class PrepareCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Put a model in the cache ahead of its first use",
                       "russet prepare model.mlpackage");
    add_model(arguments, model_);
    data_.declare(arguments, Need::optional);
    add_precision(arguments, options_.model.precision);
    add_function(arguments, options_.model.function);
    add_threads(arguments, options_.model.threads);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    const int64_t bytes = prepare(model_, data_.open().get(), options_);
    progress.clear();
    if (quiet_) return Exit::done;
    print_line(bytes > 0 ? format_bytes(bytes) + " of prepared weights are in the cache"
                         : "Nothing was stored: the model needs too little preparing");
    return Exit::done;
  }

 private:
  std::string model_;
  DataArguments data_;
  PrepareOptions options_;
  bool quiet_ = false;
};

const Registration prepare_command(100, "prepare", make<PrepareCommand>);

}  // namespace
}  // namespace russet::cli
