#pragma once

#include <vector>

#include "report/json.h"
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

}  // namespace russet
