#include "report/accuracy_json.h"
#include "russet/quantize.h"

namespace russet {
namespace {

Json target_json(const TargetOutcome& target) {
  return {{"met", target.met},
          {"ops_in_float", target.ops_in_float},
          {"snr", snr_json(target.snr)},
          {"median_snr", snr_json(target.median_snr)}};
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  switch (verdict) {
    case Verdict::good: return "good";
    case Verdict::doubtful: return "doubtful";
    case Verdict::broken: return "broken";
    default: return "unmeasured";
  }
}

std::string to_json(const QuantizeReport& report) {
  Json ops = Json::array();
  for (const OpOutcome& op : report.ops) {
    ops.push_back({{"function", op.function},
                   {"name", op.name},
                   {"type", op.type},
                   {"activations_quantized", op.activations_quantized},
                   {"weights_quantized", op.weights_quantized},
                   {"weight_format", op.weight_format},
                   {"skipped_because", op.skipped_because}});
  }
  Json json = rewrite_json(report);
  json.update({
      {"int8_share", or_null(report.int8_share)},
      {"zero_points", report.zero_points},
      {"added_muls", report.added_muls},
      {"samples_checked", report.samples_checked},
      {"outputs", accuracy_json(report.outputs)},
      {"samples_held_out", report.samples_held_out},
      {"held_out", accuracy_json(report.held_out)},
      {"target", report.target ? target_json(*report.target) : Json()},
      {"ops", ops},
  });
  add_task(json, report.task);
  return text_of(json);
}

}  // namespace russet
