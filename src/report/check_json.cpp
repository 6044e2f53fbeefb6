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

}  // namespace

std::string to_json(const CheckReport& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(json_of(finding));
  return text_of({{"version", kJsonVersion},
                  {"passed", report.passed},
                  {"samples", report.samples},
                  {"findings", findings}});
}

std::string to_json(const FixReport& report) {
  const std::string& because = report.not_compared_because;
  return text_of({{"version", kJsonVersion},
                  {"passed", report.passed},
                  {"changed", json_of(report.changed)},
                  {"remaining", json_of(report.remaining)},
                  {"samples_compared", report.samples_compared},
                  {"not_compared_because", because.empty() ? Json() : Json(because)}});
}

}  // namespace russet
