#include "task_report.h"

#include "terminal.h"

namespace russet::cli {

void print_figures(const std::vector<Figure>& figures) {
  Table rows;
  for (const Figure& figure : figures) rows.push_back({figure.title, figure.text});
  print_table(rows, Header::none);
}

void print_classes(const std::vector<ClassFigure>& classes, std::string_view count,
                   std::string_view value) {
  constexpr size_t kMostClasses = 10;
  if (classes.empty()) return;
  Table rows = {{"Class", std::string(count), std::string(value)}};
  for (const ClassFigure& each : classes) {
    if (rows.size() > kMostClasses) break;
    rows.push_back({each.name, std::to_string(each.count), format_share(each.value)});
  }
  print_heading(classes.size() > kMostClasses ? "The worst classes" : "Classes");
  print_table(rows);
}

void print_task(const TaskComparison& task) {
  print_heading("Read as " + task.recognised);
  print_figures(task.figures);
  for (const std::string& note : task.notes) print_line("  Note: " + note);
}

void print_worst(const TaskComparison& task) {
  print_classes(task.classes, task.task == Task::detection ? "Boxes in A" : "Pixels in A",
                "Agreement");
  if (task.worst.empty()) return;
  Table rows;
  for (const WorstSample& each : task.worst) rows.push_back({each.sample, each.difference});
  print_heading("The worst samples");
  print_table(rows, Header::none);
}

}  // namespace russet::cli
