#include "cpu/schedule.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace russet::cpu {

void Schedule::prune() {
  std::vector<bool> needed(buffers.size());
  for (size_t id = 0; id < buffers.size(); ++id) {
    needed[id] = buffers[id].kind == Buffer::Kind::output;
  }
  std::vector<Step> kept;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const auto is_needed = [&](BufferId id) -> bool { return needed[id]; };
    if (!step->has_effect && std::none_of(step->writes.begin(), step->writes.end(), is_needed)) {
      continue;
    }
    for (const BufferId id : step->reads) needed[id] = true;
    for (const BufferId id : step->writes) needed[id] = true;
    kept.push_back(std::move(*step));
  }
  std::reverse(kept.begin(), kept.end());
  steps = std::move(kept);
  for (size_t id = 0; id < buffers.size(); ++id) {
    if (!needed[id]) buffers[id] = {};
  }
}

void Schedule::update_in_place(std::span<const ir::ValueId> dying) {
  const std::unordered_set<ir::ValueId> is_dying(dying.begin(), dying.end());
  std::vector<bool> read_later(buffers.size());
  const auto host_of = [&](BufferId id) { return buffers[id].host != 0 ? buffers[id].host : id; };
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const BufferId old = step->old_buffer;
    if (old != 0 && !read_later[old] &&
        std::count(step->reads.begin(), step->reads.end(), old) == 1) {
      const BufferId host = host_of(step->new_buffer);
      if (buffers[old].kind == Buffer::Kind::temporary) {
        buffers[old].host = host;
      } else if (buffers[old].kind == Buffer::Kind::input &&
                 is_dying.contains(buffers[old].value) &&
                 buffers[host].kind == Buffer::Kind::output) {
        takeovers.push_back({buffers[old].value, buffers[host].value});
      }
    }
    for (const BufferId id : step->reads) read_later[id] = true;
  }
  for (Step& step : steps) {
    for (auto* ids : {&step.reads, &step.writes})
      std::transform(ids->begin(), ids->end(), ids->begin(), host_of);
  }
}

}  // namespace russet::cpu
