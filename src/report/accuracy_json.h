#pragma once

#include <vector>

#include "report/task_json.h"
#include "russet/quantize.h"

namespace russet {

inline Json accuracy_json(const std::vector<OutputAccuracy>& outputs) {
  Json list = Json::array();
  for (const OutputAccuracy& output : outputs) {
    list.push_back({{"function", output.function},
                    {"name", output.name},
                    {"snr", snr_json(output.snr)},
                    {"median_snr", snr_json(output.median_snr)},
                    {"worst_snr", snr_json(output.worst_snr)},
                    {"variation_snr", snr_json(output.variation_snr)},
                    {"agreement", or_null(output.agreement)}});
  }
  return list;
}

/// The fields that every report on a rewritten model has.
template <typename Report>
Json rewrite_json(const Report& report) {
  return {{"version", kJsonVersion},
          {"verdict", to_string(report.verdict)},
          {"conclusion", report.conclusion},
          {"cautions", report.cautions},
          {"bytes_before", report.bytes_before},
          {"bytes_after", report.bytes_after},
          {"minimum_os_before", report.minimum_os_before},
          {"minimum_os_after", report.minimum_os_after},
          {"samples", report.samples},
          {"not_done", report.not_done},
          {"seconds", report.seconds}};
}

}  // namespace russet
