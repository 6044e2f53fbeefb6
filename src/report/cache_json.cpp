#include "russet/cache.h"

#include "report/json.h"

namespace russet {

std::string to_json(const CacheInfo& info) {
  Json entries = Json::array();
  for (const CacheEntryInfo& entry : info.entries) {
    entries.push_back({{"label", entry.label},
                       {"bytes", entry.bytes},
                       {"last_used", entry.last_used},
                       {"in_use", entry.in_use}});
  }
  return text_of({
      {"version", kJsonVersion},
      {"folder", info.options.folder},
      {"size_limit", info.options.size_limit},
      {"bytes", info.bytes},
      {"staging_bytes", info.staging_bytes},
      {"freed_bytes", info.freed_bytes},
      {"entries", entries},
  });
}

}  // namespace russet
