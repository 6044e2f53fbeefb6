#include "base/limits.h"

#include <atomic>
#include <vector>

#include "base/fail.h"
#include "base/suggest.h"

namespace russet {
namespace {

struct Setting {
  std::string_view name;
  std::atomic<int64_t> value;
  /// Sizes stay so far below 2^63 that sums of a few cannot overflow.
  int64_t ceiling = int64_t{1} << 48;
};

/// In the order of Limit.
constinit Setting settings[] = {
    {"nesting", 32, 256},
    {"ops", 1'000'000, int64_t{1} << 28},
    {"tensor_bytes", int64_t{16} << 30},
    {"unpacked_bytes", int64_t{16} << 30},
    {"image_pixels", int64_t{1} << 28},
    {"loop_iterations", 10'000'000},
    {"text_bytes", int64_t{4} << 30},
    {"columns", 16'384},
    {"sound_frames", int64_t{1} << 32},
};

Setting& setting_of(Limit limit) { return settings[static_cast<int>(limit)]; }

}  // namespace

Limit limit_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Setting& setting : settings) {
    if (setting.name == name) return static_cast<Limit>(names.size());
    names.push_back(setting.name);
  }
  fail(ErrorCode::bad_argument, "there is no limit '{}'; {}", name, suggest(name, names));
}

int64_t get_limit(Limit limit) { return setting_of(limit).value; }

void set_limit(Limit limit, int64_t value) {
  Setting& setting = setting_of(limit);
  if (value < 1 || value > setting.ceiling) {
    fail(ErrorCode::bad_argument, "the limit '{}' must be from 1 to {}, not {}", setting.name,
         setting.ceiling, value);
  }
  setting.value = value;
}

void check_limit(Limit limit, int64_t amount, std::string_view what) {
  const int64_t most = get_limit(limit);
  if (amount <= most) return;
  fail(ErrorCode::unsupported,
       "{} {}, above the limit of {}; if that is meant, raise '{}' with --limit or set_limit()",
       amount, what, most, setting_of(limit).name);
}

}  // namespace russet
