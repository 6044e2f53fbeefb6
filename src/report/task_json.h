#pragma once

#include "report/json.h"
#include "russet/task.h"

namespace russet {

/// Each figure under its key, and any interval under KEY_interval.
void add_figures(Json& json, const std::vector<Figure>& figures);
Json classes_json(const std::vector<ClassFigure>& classes);

/// Adds `task`, `agreement` and `by_task`, which are null if there is no task.
void add_task(Json& json, const std::optional<TaskComparison>& task);

}  // namespace russet
