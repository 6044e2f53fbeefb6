#include "russet/bench.h"

#include "report/json.h"

namespace russet {

std::string to_json(const BenchReport& report) {
  Json ops = Json::array();
  for (const OpTime& op : report.ops) {
    ops.push_back(
        {{"name", op.name}, {"type", op.type}, {"seconds", op.seconds}, {"flops", op.flops}});
  }
  return text_of({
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
  });
}

}  // namespace russet
