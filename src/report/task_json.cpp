#include "report/task_json.h"

#include <cmath>

#include "russet/evaluate.h"
#include "russet/internal/spelling.h"

namespace russet {
namespace {

Json unmatched_json(const Unmatched& unmatched) {
  return {{"count", unmatched.count}, {"names", unmatched.names}};
}

}  // namespace

std::string_view to_string(Task task) {
  return split_names(spellings(task))[static_cast<size_t>(task)];
}

std::optional<double> find_figure(const std::vector<Figure>& figures, std::string_view key) {
  const auto found = std::ranges::find(figures, key, &Figure::key);
  return found != figures.end() ? std::optional(found->value) : std::nullopt;
}

void add_figures(Json& json, const std::vector<Figure>& figures) {
  for (const Figure& figure : figures) {
    json[figure.key] = figure.key.ends_with("psnr") ? snr_json(figure.value) : Json(figure.value);
    if (figure.key.starts_with("boxes_")) json[figure.key] = std::llround(figure.value);
    if (figure.low && figure.high) json[figure.key + "_interval"] = {*figure.low, *figure.high};
  }
}

Json classes_json(const std::vector<ClassFigure>& classes) {
  Json list = Json::array();
  for (const auto& [name, count, value] : classes) {
    list.push_back({{"name", name}, {"count", count}, {"value", value}});
  }
  return list;
}

void add_task(Json& json, const std::optional<TaskComparison>& task) {
  json["task"] = task ? Json(to_string(task->task)) : Json();
  json["agreement"] = task ? or_null(task->agreement) : Json();
  Json& details = json["by_task"];
  if (!task) return;
  details = {{"recognised", task->recognised},
             {"summary", task->summary},
             {"samples_judged", task->samples_judged}};
  add_figures(details, task->figures);
  details["classes"] = classes_json(task->classes);
  details["notes"] = task->notes;
  Json& worst = details["worst"] = Json::array();
  for (const WorstSample& each : task->worst) {
    worst.push_back({{"sample", each.sample}, {"difference", each.difference}});
  }
}

std::string to_json(const TaskReport& report) {
  Json json = {{"version", kJsonVersion},
               {"task", to_string(report.task)},
               {"recognised", report.recognised},
               {"samples", report.samples}};
  add_figures(json, report.figures);
  Json confusion = Json::array();
  for (const auto& [label, predicted, count] : report.confusion) {
    confusion.push_back({{"label", label}, {"predicted", predicted}, {"count", count}});
  }
  json.update({{"classes", classes_json(report.classes)},
               {"confusion", confusion},
               {"samples_without_label", unmatched_json(report.samples_without_label)},
               {"samples_without_answer", unmatched_json(report.samples_without_answer)},
               {"labels_without_sample", unmatched_json(report.labels_without_sample)},
               {"labels_without_class", unmatched_json(report.labels_without_class)},
               {"warnings", report.warnings},
               {"seconds", report.seconds}});
  return text_of(json);
}

}  // namespace russet
