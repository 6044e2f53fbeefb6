#include "russet/check.h"

#include "report/json.h"

namespace russet {
namespace {

Json json_of(const Finding& finding) {
  const auto text = [](const std::string& string) {
    return string.empty() ? Json() : Json(string);
  };
  return {{"rule", finding.rule},
          {"level", to_string(finding.level)},
          {"severity", to_string(finding.severity)},
          {"confidence", to_string(finding.confidence)},
          {"function", text(finding.function)},
          {"op_type", text(finding.op_type)},
          {"op", text(finding.op)},
          {"source", text(finding.source)},
          {"cause", finding.cause},
          {"remedy", finding.remedy},
          {"sample", text(finding.sample)},
          {"value", finding.value ? Json(*finding.value) : Json()}};
}

Json json_of(const std::vector<Repair>& repairs) {
  Json list = Json::array();
  for (const Repair& repair : repairs) {
    list.push_back({{"finding", json_of(repair.finding)}, {"outcome", repair.outcome}});
  }
  return list;
}

Json json_of(const Placement& placement) {
  Json fallbacks = Json::array();
  for (const Fallback& fallback : placement.fallbacks) {
    fallbacks.push_back({{"limit", fallback.limit},
                         {"confidence", to_string(fallback.confidence)},
                         {"cause", fallback.cause},
                         {"source", fallback.source},
                         {"ops", fallback.ops}});
  }
  return {{"function", placement.function.empty() ? Json() : Json(placement.function)},
          {"ops", placement.ops},
          {"crossings", placement.crossings},
          {"fallbacks", fallbacks}};
}

}  // namespace

std::string_view to_string(CheckResult result) {
  if (result == CheckResult::not_checked) return "could not be checked";
  return result == CheckResult::passed ? "passed" : "failed";
}

std::string to_json(const CheckReport& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(json_of(finding));
  Json placement = Json::array();
  for (const Placement& each : report.placement) placement.push_back(json_of(each));
  return text_of({{"version", kJsonVersion},
                  {"passed", report.passed},
                  {"samples", report.samples},
                  {"findings", findings},
                  {"result", to_string(report.result)},
                  {"not_checked", report.not_checked},
                  {"placement", placement}});
}

std::string to_json(const FixReport& report) {
  const std::string& because = report.not_compared_because;
  return text_of({{"version", kJsonVersion},
                  {"passed", report.passed},
                  {"changed", json_of(report.changed)},
                  {"remaining", json_of(report.remaining)},
                  {"samples_compared", report.samples_compared},
                  {"not_compared_because", because.empty() ? Json() : Json(because)},
                  {"not_checked", report.not_checked},
                  {"upgrade_notes", report.upgrade_notes}});
}

}  // namespace russet
