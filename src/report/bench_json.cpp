#include "russet/bench.h"

#include "report/json.h"

namespace russet {

std::string to_json(const BenchReport& report) {
  Json ops = Json::array();
  for (const OpTime& op : report.ops) {
    ops.push_back({{"name", op.name},
                   {"type", op.type},
                   {"seconds", op.seconds},
                   {"flops", op.flops},
                   {"on_gpu", op.on_gpu}});
  }
  Json json = {
      {"version", kJsonVersion},
      {"load_seconds", report.load_seconds},
      {"first_run_seconds", report.first_run_seconds},
      {"runs", report.runs},
      {"latency_seconds",
       {{"min", report.min_seconds},
        {"p50", report.p50_seconds},
        {"p90", report.p90_seconds},
        {"p99", report.p99_seconds}}},
      {"peak_memory_bytes", report.peak_memory_bytes},
      {"ops", ops},
  };
  if (const std::optional<TokenRates>& rates = report.tokens) {
    json.update({{"prompt_tokens", rates->prompt_tokens},
                 {"new_tokens", rates->new_tokens},
                 {"prompt_tokens_per_second", rates->prompt_tokens_per_second},
                 {"decode_tokens_per_second", rates->decode_tokens_per_second}});
  }
  return text_of(json);
}

}  // namespace russet
