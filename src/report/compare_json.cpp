#include "russet/compare.h"

#include "report/task_json.h"

namespace russet {
namespace {

Json json_of(const std::optional<Distance>& distance) {
  if (!distance)
    return {{"snr", nullptr},
            {"cosine", nullptr},
            {"max_error", nullptr},
            {"median_snr", nullptr},
            {"worst_snr", nullptr}};
  return {{"snr", snr_json(distance->snr)},
          {"cosine", distance->cosine},
          {"max_error", distance->max_error},
          {"median_snr", snr_json(distance->median_snr)},
          {"worst_snr", snr_json(distance->worst_snr)}};
}

Json json_of(const std::optional<LayerError>& error) {
  if (!error) return nullptr;
  Json json = json_of(std::optional(error->distance));
  json["clipped"] = or_null(error->clipped);
  return json;
}

Json json_of(const OutputComparison& output) {
  Json json = {{"function", output.function}, {"name", output.name}};
  json.update(json_of(output.distance));
  json["shapes_differ"] = output.shapes_differ;
  json["no_evidence"] = output.no_evidence.empty() ? Json() : Json(output.no_evidence);
  json["top1_agreement"] = or_null(output.top1_agreement);
  Json& disagreements = json["disagreements"] = Json::array();
  for (const Disagreement& each : output.disagreements) {
    disagreements.push_back({{"sample", each.sample}, {"a", each.a}, {"b", each.b}});
  }
  return json;
}

Json json_of(const LayerComparison& layer) {
  Json ranges = Json::array();
  for (const Distribution& input : layer.distributions) {
    if (!input.range) continue;
    ranges.push_back(
        {{"tensor", input.tensor}, {"low", input.range->low}, {"high", input.range->high}});
  }
  return {{"function", layer.function},
          {"name", layer.name},
          {"op", layer.op},
          {"type", layer.type},
          {"module", layer.module.empty() ? Json() : Json(layer.module)},
          {"accumulated", json_of(layer.accumulated)},
          {"alone", json_of(layer.alone)},
          {"ranges", ranges}};
}

Json json_of(const SpelledToken& token) { return {{"id", token.id}, {"text", token.text}}; }

Json json_of(const TextComparison& text, const Json& layers) {
  Json worst = Json::array();
  for (const TokenDifference& each : text.worst) {
    worst.push_back({{"position", each.position},
                     {"kl", capped(each.kl)},
                     {"context", each.context},
                     {"context_ids", each.context_ids},
                     {"actual", json_of(each.actual)},
                     {"a", json_of(each.a)},
                     {"b", json_of(each.b)}});
  }
  return {{"tokens", text.tokens},
          {"window", text.window},
          {"perplexity_a", capped(text.perplexity_a)},
          {"perplexity_b", capped(text.perplexity_b)},
          {"standard_error_a", capped(text.standard_error_a)},
          {"standard_error_b", capped(text.standard_error_b)},
          {"kl_mean", capped(text.kl_mean)},
          {"kl_p99", capped(text.kl_p99)},
          {"agreement", text.agreement},
          {"min_agreement", or_null(text.min_agreement)},
          {"worst_positions", worst},
          {"first_wrong_layer", text.first_wrong_layer ? layers[*text.first_wrong_layer] : Json()}};
}

}  // namespace

std::string to_json(const CompareReport& report) {
  Json outputs = Json::array();
  for (const OutputComparison& output : report.outputs) outputs.push_back(json_of(output));
  Json layers = Json::array();
  for (const LayerComparison& layer : report.layers) layers.push_back(json_of(layer));
  Json json = {
      {"version", kJsonVersion},
      {"verdict", verdict(report)},
      {"passed", report.passed},
      {"min_snr", or_null(report.min_snr)},
      {"a", {{"name", report.a}, {"bytes", report.bytes_a}}},
      {"b", {{"name", report.b}, {"bytes", report.bytes_b}}},
      {"samples", report.samples},
      {"outputs", outputs},
      {"layers", layers},
  };
  json["min_agreement"] = or_null(report.min_agreement);
  add_task(json, report.task);
  if (report.text) json.update(json_of(*report.text, layers));
  return text_of(json);
}

}  // namespace russet
