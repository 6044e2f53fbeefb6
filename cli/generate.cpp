#include "russet/generate.h"

#include <fmt/format.h>

#include <limits>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "russet/error.h"
#include "terminal.h"

namespace russet::cli {
namespace {

std::string summary_of(const GenerateReport& report, int64_t context) {
  const int64_t count = std::ssize(report.tokens);
  std::string reason = "--max-tokens";
  if (report.stop == Stop::end_token) reason = "the end token";
  if (report.stop == Stop::context) reason = fmt::format("the end of the context of {}", context);
  std::string text = fmt::format("stopped at {}, after {}", reason, format_count(count, "token"));
  if (count > 1) {
    text += fmt::format(" ({} for the first, then {:.1f} a second)",
                        format_seconds(report.prompt_seconds),
                        static_cast<double>(count - 1) / report.decode_seconds);
  }
  return text;
}

class GenerateCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    constexpr int kLargest = std::numeric_limits<int>::max();
    arguments.describe("Continue a prompt with a language model",
                       "russet generate smol --prompt 'The capital of France is' --max-tokens 32");
    add_language_model(arguments, model_);
    arguments.text("--prompt", "TEXT", prompt_, "The text to continue, with no template added");
    arguments.text("--prompt-file", "FILE", prompt_file_,
                   "The prompt as UTF-8 text, or as token ids in an .npy");
    add_tokenizer(arguments, loading_.tokenizer);
    arguments.integer("--max-tokens", max_tokens_, 0, kLargest,
                      "The most new tokens (default: until the end token or the context's end)");
    arguments.number("--temperature", "T", options_.temperature,
                     "0 takes the likeliest token (default: 0, or 1 with --top-k or --top-p)");
    arguments.integer("--top-k", options_.top_k, 0, kLargest, "Draw from the N likeliest tokens");
    arguments.number("--top-p", "P", options_.top_p,
                     "Draw from the likeliest tokens whose probabilities reach P");
    arguments.integer("--seed", seed_, 0, kLargest, "Seeds the draws (default: 0)");
    arguments.flag("--ignore-end", options_.ignore_end, "Go on past the end token");
    add_precision(arguments, loading_.model.precision);
    add_function(arguments, loading_.model.function);
    add_threads(arguments, loading_.model.threads);
    add_device(arguments, loading_.model.device);
    add_json(arguments, json_);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    if (prompt_.empty() == prompt_file_.empty()) {
      throw Error(ErrorCode::bad_argument, "give either --prompt or --prompt-file");
    }
    if (max_tokens_ >= 0) options_.max_tokens = max_tokens_;
    options_.seed = seed_;
    // Text that streams is its own progress.
    ProgressLine progress(quiet_ || !json_);
    options_.progress = progress.callback();
    const LanguageModel model(model_, loading_, options_.progress);
    Generation generation = prompt_.empty()
                                ? model.generate(model.read_tokens(prompt_file_), options_)
                                : model.generate(prompt_, options_);
    while (const std::optional<GeneratedToken> token = generation.next()) {
      if (json_) continue;
      print_prose(generation.has_text() ? token->text : fmt::format("{} ", token->id));
    }
    progress.clear();
    print(json_ ? to_json(generation.report()) + "\n" : "\n");
    if (!json_ && !quiet_) print_note(summary_of(generation.report(), model.context()));
    return Exit::done;
  }

 private:
  std::string model_;
  std::string prompt_;
  std::string prompt_file_;
  LanguageModelOptions loading_;
  GenerateOptions options_;
  int max_tokens_ = -1;
  int seed_ = 0;
  bool json_ = false;
  bool quiet_ = false;
};

const Registration generate_command(25, "generate", make<GenerateCommand>);

}  // namespace
}  // namespace russet::cli
