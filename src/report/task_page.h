#pragma once

#include <string>

#include "russet/task.h"

namespace russet {

/// The part of a comparison's page that speaks of the task: its classes, and its worst samples.
std::string task_section(const TaskComparison& task);

}  // namespace russet
