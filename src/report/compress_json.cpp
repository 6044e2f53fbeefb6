#include "report/accuracy_json.h"
#include "russet/compress.h"

namespace russet {
namespace {

Json loss_json(const CompressLoss& loss) {
  return {{"samples", loss.samples},
          {"kl_mean", or_null(loss.kl_mean)},
          {"perplexity_before", or_null(loss.perplexity_before)},
          {"perplexity_after", or_null(loss.perplexity_after)},
          {"outputs", accuracy_json(loss.outputs)}};
}

}  // namespace

std::string to_json(const CompressReport& report) {
  Json worst = Json::array();
  for (const LayerLoss& layer : report.worst_layers) {
    worst.push_back({{"function", layer.function},
                     {"name", layer.name},
                     {"change", layer.change},
                     {"snr", snr_json(layer.snr)}});
  }
  Json ops = Json::array();
  for (const CompressOutcome& op : report.ops) {
    ops.push_back({{"function", op.function},
                   {"name", op.name},
                   {"type", op.type},
                   {"change", op.change},
                   {"skipped_because", op.skipped_because}});
  }
  Json json = rewrite_json(report);
  json.update({
      {"bits_per_weight", report.bits_per_weight},
      {"loss", report.loss ? loss_json(*report.loss) : Json()},
      {"worst_layers", worst},
      {"warnings", report.warnings},
      {"config", report.config.empty() ? Json() : Json(report.config)},
      {"ops", ops},
  });
  json["missed"] = report.missed.empty() ? Json() : Json(report.missed);
  add_task(json, report.loss ? report.loss->task : std::nullopt);
  return text_of(json);
}

}  // namespace russet
