#include "russet/evaluate.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "task_report.h"
#include "terminal.h"

namespace russet::cli {
namespace {

/// A whole table if there are few classes, and otherwise the commonest mistakes.
void print_confusion(std::vector<Confusion> confusion) {
  constexpr size_t kMostShown = 12;
  std::map<std::string, size_t> places;
  Table rows = {{""}};
  for (const auto side : {&Confusion::label, &Confusion::predicted}) {
    for (const Confusion& each : confusion) {
      if (places.emplace(each.*side, rows[0].size()).second) rows[0].push_back(each.*side);
    }
  }
  if (places.size() <= kMostShown) {
    for (size_t i = 1; i <= places.size(); ++i)
      rows.emplace_back(places.size() + 1, ".")[0] = rows[0][i];
    for (const auto& [label, predicted, count] : confusion)
      rows[places[label]][places[predicted]] = std::to_string(count);
    print_heading("Labels down, predictions across");
    return print_table(rows);
  }
  std::erase_if(confusion, [](const Confusion& each) { return each.label == each.predicted; });
  if (confusion.empty()) return;
  std::ranges::stable_sort(confusion, std::greater(), &Confusion::count);
  confusion.resize(std::min(confusion.size(), kMostShown));
  rows = {{"Label", "Predicted", "Samples"}};
  for (const auto& [label, predicted, count] : confusion)
    rows.push_back({label, predicted, std::to_string(count)});
  print_heading("The commonest mistakes");
  print_table(rows);
}

void print_scores(const TaskReport& report) {
  print_line("Read as " + report.recognised);
  print_heading(fmt::format("On {}, with 95% intervals", format_count(report.samples, "sample")));
  print_figures(report.figures);
  if (report.task == Task::classification) return print_confusion(report.confusion);
  const bool has_boxes = report.task == Task::detection;
  print_classes(report.classes, has_boxes ? "Objects" : "Pixels", has_boxes ? "AP" : "IoU");
}

class EvaluateCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Score a model against labels, or a language model on a text",
                       "russet evaluate model.mlpackage --data photos --labels labels.csv");
    add_language_model(arguments, model_);
    data_.declare(arguments, Need::optional);
    arguments.text("--labels", "PATH", options_.labels,
                   "A table, an .npy, COCO JSON, or a folder of YOLO files or of PNG masks "
                   "(default: the samples' folders, or a column of their table)");
    arguments.text("--label-column", "NAME", options_.label_column,
                   "The column that holds the labels");
    add_task(arguments, options_.judging);
    add_text(arguments, text_, Need::optional);
    add_precision(arguments, options_.model.precision);
    add_function(arguments, options_.model.function);
    add_from_stage(arguments, options_.model.from_stage);
    add_threads(arguments, options_.model.threads);
    add_device(arguments, options_.model.device);
    add_json(arguments, json_);
    add_markdown(arguments, markdown_);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    choose_output(json_, markdown_);
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    const std::unique_ptr<SampleSource> samples = data_.open_unless(text_);
    samples ? score(*samples, progress) : measure_text(progress);
    return Exit::done;
  }

 private:
  void score(SampleSource& samples, ProgressLine& progress) {
    options_.max_samples = text_.max_samples;
    const TaskReport report = evaluate(model_, samples, options_);
    progress.clear();
    for (const std::string& warning : report.warnings) print_warning(warning);
    json_ ? print(to_json(report) + "\n") : print_scores(report);
  }

  void measure_text(ProgressLine& progress) const {
    const EvaluateReport report = evaluate(model_, text_, options_);
    progress.clear();
    if (json_) {
      print(to_json(report) + "\n");
    } else {
      print_heading(
          fmt::format("Perplexity {:.3f} +/- {:.3f}", report.perplexity, report.standard_error));
      print_line(fmt::format("{} scored in {} of {}, each from an empty state",
                             format_count(report.tokens, "token"),
                             format_count(report.windows, "window"), report.window));
    }
    if (!quiet_ && report.perplexity > static_cast<double>(report.vocabulary)) {
      print_warning("that is worse than guessing; is the tokenizer the model's own?");
    }
  }

  std::string model_;
  DataArguments data_;
  Text text_;
  EvaluateOptions options_;
  bool json_ = false;
  bool markdown_ = false;
  bool quiet_ = false;
};

const Registration evaluate_command(55, "evaluate", make<EvaluateCommand>);

}  // namespace
}  // namespace russet::cli
