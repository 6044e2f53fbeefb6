#include "gpu/schedule.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/limits.h"

namespace russet::gpu {

RegionId Schedule::add_region(const Device& device, Region::Home home, int64_t bytes) {
  Region& region = regions.emplace_back(Region{home, aligned(device, bytes)});
  if (home == Region::Home::exchange)
    region.offset = std::exchange(exchange_bytes, exchange_bytes + region.bytes);
  return regions.size() - 1;
}

RegionId Schedule::add_region(const Stored& stored) {
  regions.push_back({Region::Home::lasting, stored.bytes, stored.offset, stored.buffer});
  return regions.size() - 1;
}

std::pair<RegionId, RegionId> Schedule::add_upload(const Device& device, int64_t bytes) {
  const RegionId from = add_region(device, Region::Home::exchange, bytes);
  const RegionId to = add_region(device, Region::Home::arena, bytes);
  steps.push_back({.inputs = {from}, .result = to});
  return {from, to};
}

void bind(Step& step, int input, const View& view) {
  step.inputs[input] = view.region;
  step.constants.input_storages |= view.storage << 2 * input;
}

void for_threads(Step& step, int64_t count) {
  step.parameters.count = static_cast<int>(count);
  step.workgroups = ceil_div(count, kThreads);
}

void for_workgroups(Step& step, int64_t count) {
  step.parameters.count = static_cast<int>(count);
  step.workgroups = count;
}

int64_t lay_out_arena(Schedule& schedule) {
  const auto for_each_in_arena = [&](const Step& step, const auto& visit) {
    for (const std::optional<RegionId> id : step.inputs) {
      if (id && schedule.regions[*id].home == Region::Home::arena) visit(*id);
    }
    if (schedule.regions[step.result].home == Region::Home::arena) visit(step.result);
  };
  std::vector<const Step*> last_user(schedule.regions.size());
  for (const Step& step : schedule.steps)
    for_each_in_arena(step, [&](RegionId id) { last_user[id] = &step; });

  // From the start of each live region to its end.
  std::map<int64_t, int64_t> live;
  std::vector<bool> is_placed(schedule.regions.size());
  int64_t size = 0;
  for (const Step& step : schedule.steps) {
    for_each_in_arena(step, [&](RegionId id) {
      if (is_placed[id]) return;
      is_placed[id] = true;
      Region& region = schedule.regions[id];
      for (const auto& [start, end] : live) {
        if (start - region.offset >= region.bytes) break;
        region.offset = end;
      }
      size = std::max(size, live[region.offset] = checked_add(region.offset, region.bytes));
    });
    for_each_in_arena(step, [&](RegionId id) {
      if (last_user[id] == &step) live.erase(schedule.regions[id].offset);
    });
  }
  check_limit(Limit::tensor_bytes, size, "bytes are needed for one run");
  return size;
}

}  // namespace russet::gpu
