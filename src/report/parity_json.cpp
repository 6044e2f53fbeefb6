#include "report/json.h"
#include "russet/parity.h"

namespace russet {

std::string to_json(const ParityReport& report) {
  Json results = Json::array();
  for (const ParityResult& result : report.results) {
    results.push_back({{"name", result.name},
                       {"question", result.question},
                       {"unit", result.unit},
                       {"agrees", result.agrees},
                       {"output", result.output},
                       {"snr", snr_json(result.snr)},
                       {"median_snr", snr_json(result.median_snr)},
                       {"worst_snr", snr_json(result.worst_snr)},
                       {"error", result.error}});
  }
  return text_of({{"version", kJsonVersion},
                  {"passed", report.passed},
                  {"machine", report.machine},
                  {"results", results}});
}

}  // namespace russet
