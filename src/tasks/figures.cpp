#include "tasks/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "russet/internal/text.h"

namespace russet::tasks {
namespace {

constexpr double kNormalQuantile = 1.959963984540054;
/// Student's t at 97.5%, from one degree of freedom up.
constexpr std::array<double, kGroups - 1> kStudentQuantiles = {
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228,
    2.201,  2.179, 2.160, 2.145, 2.131, 2.120, 2.110, 2.101, 2.093};

std::string spelled(double value, Unit unit) {
  switch (unit) {
    case Unit::share: return format_share(value);
    case Unit::count: return fmt::format("{:.0f}", value);
    case Unit::decibels: return format_snr(value);
    default: return fmt::format("{:.5g}", value);
  }
}

Figure with_interval(Figure figure, double low, double high, Unit unit) {
  figure.low = unit == Unit::share ? std::max(low, 0.0) : low;
  figure.high = unit == Unit::share ? std::min(high, 1.0) : high;
  figure.text +=
      fmt::format(" ({} to {})", spelled(*figure.low, unit), spelled(*figure.high, unit));
  return figure;
}

}  // namespace

Figure make_figure(std::string key, std::string title, double value, Unit unit) {
  return {std::move(key), std::move(title), value, {}, {}, spelled(value, unit)};
}

Figure share_figure(std::string key, std::string title, int64_t hits, int64_t count) {
  const auto n = static_cast<double>(count);
  const double share = static_cast<double>(hits) / n;
  const double pull = kNormalQuantile * kNormalQuantile / n;
  const double centre = (share + pull / 2) / (1 + pull);
  const double reach = std::sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull);
  return with_interval(make_figure(std::move(key), std::move(title), share, Unit::share),
                       hits == 0 ? 0 : centre - reach, hits == count ? 1 : centre + reach,
                       Unit::share);
}

Figure jackknife_figure(std::string key, std::string title, Unit unit, int64_t samples,
                        FunctionRef<double(int)> without) {
  Figure figure = make_figure(std::move(key), std::move(title), without(kNoGroup), unit);
  const auto groups = static_cast<int>(std::min<int64_t>(samples, kGroups));
  if (groups < 2) return figure;
  std::vector<double> values(groups);
  for (int group = 0; group < groups; ++group) values[group] = without(group);
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / groups;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double reach = kStudentQuantiles[groups - 2] * std::sqrt(squares * (groups - 1) / groups);
  if (!std::isfinite(reach)) return figure;
  const double value = figure.value;
  return with_interval(std::move(figure), value - reach, value + reach, unit);
}

}  // namespace russet::tasks
