#include "report/json.h"
#include "russet/evaluate.h"
#include "russet/generate.h"
#include "russet/internal/spelling.h"

namespace russet {

std::string to_json(const GenerateReport& report) {
  Json stop;
  if (report.stop) stop = split_names(spellings(*report.stop))[static_cast<size_t>(*report.stop)];
  return text_of({
      {"version", kJsonVersion},
      {"text", report.text},
      {"tokens", report.tokens},
      {"stop", stop},
      {"prompt_tokens", report.prompt_tokens},
      {"prompt_seconds", report.prompt_seconds},
      {"decode_seconds", report.decode_seconds},
  });
}

std::string to_json(const EvaluateReport& report) {
  return text_of({
      {"version", kJsonVersion},
      {"perplexity", report.perplexity},
      {"standard_error", report.standard_error},
      {"tokens", report.tokens},
      {"windows", report.windows},
      {"window", report.window},
      {"vocabulary", report.vocabulary},
      {"seconds", report.seconds},
  });
}

}  // namespace russet
