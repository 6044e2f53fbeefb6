#pragma once

#include <string_view>
#include <vector>

#include "russet/task.h"

namespace russet::cli {

void print_figures(const std::vector<Figure>& figures);
/// The first few. The other arguments head the columns.
void print_classes(const std::vector<ClassFigure>& classes, std::string_view count,
                   std::string_view value);
/// What was recognised, the figures and the notes.
void print_task(const TaskComparison& task);
void print_worst(const TaskComparison& task);

}  // namespace russet::cli
