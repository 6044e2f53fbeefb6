#pragma once

#include <array>
#include <string>

#include "base/function_ref.h"
#include "russet/task.h"

namespace russet::tasks {

/// How a figure is printed.
enum class Unit { share, count, decibels, plain };

Figure make_figure(std::string key, std::string title, double value, Unit unit);

/// With Wilson's interval.
Figure share_figure(std::string key, std::string title, int64_t hits, int64_t count);

/// Samples are dealt into so many groups, whose sums are kept apart for the jackknife.
inline constexpr int kGroups = 20;
inline constexpr int kNoGroup = -1;

/// With the interval of a jackknife. `without(group)` computes the figure from the other groups.
Figure jackknife_figure(std::string key, std::string title, Unit unit, int64_t samples,
                        FunctionRef<double(int group)> without);

}  // namespace russet::tasks
