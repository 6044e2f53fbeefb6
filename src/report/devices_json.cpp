#include "report/json.h"
#include "russet/devices.h"

namespace russet {

std::string to_json(const DeviceList& list) {
  const auto unless_empty = [](const std::string& text) {
    return text.empty() ? Json() : Json(text);
  };
  Json all = Json::array();
  for (const auto& [id, name, kind, memory_bytes, obstacle] : list.devices) {
    all.push_back({{"id", id},
                   {"name", name},
                   {"kind", kind},
                   {"memory_bytes", memory_bytes > 0 ? Json(memory_bytes) : Json()},
                   {"obstacle", unless_empty(obstacle)}});
  }
  return text_of(
      Json{{"version", kJsonVersion}, {"devices", all}, {"obstacle", unless_empty(list.obstacle)}});
}

}  // namespace russet
