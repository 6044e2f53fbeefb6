#include "russet/evaluate.h"

#include <fmt/core.h>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "terminal.h"

namespace russet::cli {
namespace {

class EvaluateCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Measure a language model's perplexity on a text",
                       "russet evaluate smol --text test.txt --window 512");
    add_language_model(arguments, model_);
    add_text(arguments, text_, Need::required);
    add_precision(arguments, options_.model.precision);
    add_function(arguments, options_.model.function);
    add_threads(arguments, options_.model.threads);
    add_json(arguments, json_);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    const EvaluateReport report = evaluate(model_, text_, options_);
    progress.clear();
    if (json_) {
      print(to_json(report) + "\n");
    } else {
      print_heading(
          fmt::format("Perplexity {:.3f} +/- {:.3f}", report.perplexity, report.standard_error));
      print_line(fmt::format("{} scored in {} of {}, each from an empty state",
                             format_count(report.tokens, "token"),
                             format_count(report.windows, "window"), report.window));
    }
    if (!quiet_ && report.perplexity > static_cast<double>(report.vocabulary)) {
      print_warning("that is worse than guessing; is the tokenizer the model's own?");
    }
    return Exit::done;
  }

 private:
  std::string model_;
  Text text_;
  EvaluateOptions options_;
  bool json_ = false;
  bool quiet_ = false;
};

const Registration evaluate_command(55, "evaluate", make<EvaluateCommand>);

}  // namespace
}  // namespace russet::cli
