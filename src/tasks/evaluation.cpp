#include "tasks/evaluation.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/sample_runner.h"
#include "base/fail.h"
#include "base/paths.h"
#include "data/folder.h"
#include "data/table.h"
#include "ir/stages.h"
#include "russet/internal/text.h"
#include "tasks/scorer.h"

namespace russet::tasks {
namespace {

/// As COCO's scripts and Ultralytics do, every box that might count is taken.
constexpr double kLeastScoreToEvaluate = 0.001;
constexpr size_t kNamesKept = 20;
constexpr size_t kNamesSaid = 3;

/// The labels in whichever form they come, and the task that this form serves.
class Labels {
 public:
  Labels(const EvaluateOptions& options, const std::string& data, const Interface& interface) {
    const std::string& path = options.labels;
    data::LabelColumns columns{options.label_column};
    for (const FeatureDescription& output : interface.outputs)
      columns.outputs.push_back(output.name);
    columns.is_data =
        data::is_table_name(data) && (path.empty() || real_path(path) == real_path(data));
    if (!options.label_values.empty()) {
      require_argument(path.empty(), "give labels either as a file or as values");
      list_.labels = options.label_values;
      for (size_t i = 0; i < list_.labels.size(); ++i)
        list_.index.add_in_order(fmt::format("labels[{}]", i));
    } else if (columns.is_data) {
      list_ = data::read_label_list(data, columns);
    } else if (path.empty()) {
      require_argument(!data.empty() && is_folder(data),
                       "give --labels, or samples in a folder for each class");
      folder_ = data + (data.ends_with('/') ? "" : "/");
    } else if (is_folder(path)) {
      const auto is_mask = [](const std::string& name) {
        return data::extension_of(name) == "png";
      };
      const auto is_text = [](const std::string& name) {
        return data::extension_of(name) == "txt";
      };
      if (data::list_files(path, is_text).size() <= 1 && !data::list_files(path, is_mask).empty()) {
        masks_ = data::list_masks(path);
      } else {
        boxes_ = data::read_yolo(path);
      }
    } else if (data::extension_of(path) == "json") {
      boxes_ = data::read_coco(path);
    } else {
      list_ = data::read_label_list(path, columns);
    }
  }

  /// Nothing for a list, which holds classes or numbers.
  std::optional<Task> task() const {
    if (boxes_) return Task::detection;
    if (masks_) return Task::segmentation;
    return folder_.empty() ? std::nullopt : std::optional(Task::classification);
  }
  bool allows_no_entry() const { return boxes_ && boxes_->is_yolo; }

  data::LabelIndex& index() {
    if (boxes_) return boxes_->index;
    return masks_ ? masks_->index : list_.index;
  }

  std::optional<size_t> match(const std::string& sample) {
    if (folder_.empty()) {
      const std::optional<size_t> entry = index().match(sample);
      return entry && !task() && list_.labels[*entry].empty() ? std::nullopt : entry;
    }
    const size_t end = sample.find('/', folder_.size());
    if (end == std::string::npos) return std::nullopt;
    list_.labels = {sample.substr(folder_.size(), end - folder_.size())};
    return 0;
  }

  /// As in torchvision, folders in sorted order name the classes of a model that has no names.
  std::optional<Classes> classes_by_folder(const Classes& own) const {
    if (folder_.empty() || !own.names().empty()) return std::nullopt;
    std::vector<std::string> names = list_folder(folder_);
    std::erase_if(names, [&](const std::string& name) {
      return name[0] == '.' || name == "__MACOSX" || !is_folder(folder_ + name);
    });
    const bool are_numbers =
        std::ranges::all_of(names, [&](auto& name) { return own.find(name).has_value(); });
    if (are_numbers || std::ssize(names) != own.count()) return std::nullopt;
    return Classes(names, 0);
  }

  std::unique_ptr<Scorer> scorer_for(const Meaning& meaning) const {
    const bool takes_list =
        meaning.task == Task::classification || meaning.task == Task::regression;
    if (task() ? task() != meaning.task : !takes_list) {
      fail(ErrorCode::bad_argument,
           "the labels are for {}, but the task is {}; --task overrides that",
           task() ? to_string(*task()) : "classification or regression", meaning.describe());
    }
    if (boxes_) return make_box_scorer(*boxes_, meaning.classes);
    if (masks_) return make_mask_scorer(*masks_, meaning.classes);
    return meaning.task == Task::regression ? make_number_scorer(list_)
                                            : make_label_scorer(list_, meaning.classes);
  }

 private:
  data::LabelList list_;
  std::optional<data::BoxLabels> boxes_;
  std::optional<data::MaskLabels> masks_;
  /// Set if its folders' names are the labels.
  std::string folder_;
};

void add_name(Unmatched& unmatched, const std::string& name, int64_t count = 1) {
  unmatched.count += count;
  if (unmatched.names.size() < kNamesKept) unmatched.names.push_back(name);
}

class Evaluation {
 public:
  Evaluation(const ir::Model& model, const runtime::SessionOptions& session, SampleSource& samples,
             const EvaluateOptions& options)
      : model_(model),
        interface_(model.description.interface_of(session.function)),
        samples_(samples),
        options_(options),
        runner_(model, session),
        labels_(options, samples.path(), interface_) {}

  TaskReport run() && {
    samples_.prepare(interface_);
    Progress progress{"evaluating", 0, samples_.size()};
    for (; const std::optional<Sample> sample = samples_.next(); ++progress.done)
      add(*sample, progress);
    if (progress.done == 0) fail(ErrorCode::bad_data, "there are no samples");
    const data::LabelIndex& index = labels_.index();
    if (index.is_in_order() && static_cast<int64_t>(index.size()) != progress.done &&
        progress.done != options_.max_samples) {
      fail(ErrorCode::bad_data,
           "there are {} and {}; labels that name no files must go one to a sample",
           format_count(static_cast<int64_t>(index.size()), "label"),
           format_count(progress.done, "sample"));
    }
    account();
    if (report_.samples == 0 || report_.samples_without_label.count == progress.done) {
      fail(ErrorCode::bad_data, "no sample can be scored: {}", fmt::join(report_.warnings, "; "));
    }
    report_.task = meaning_.task;
    report_.recognised = meaning_.describe();
    scorer_->finish(report_);
    return std::move(report_);
  }

 private:
  void add(const Sample& sample, const Progress& progress) {
    const std::optional<size_t> entry = labels_.match(sample.name);
    if (!entry) add_name(report_.samples_without_label, sample.name);
    const bool is_scored = entry || labels_.allows_no_entry();
    // Later samples follow from this one if the model has a state.
    if (!is_scored && sample.carried.empty() && !has_states()) return;
    const Features outputs =
        runner_.run(sample, nullptr, options_.progress, progress).at(interface_.function);
    if (!is_scored) return;
    if (!scorer_) start(sample, outputs);
    at_place({.file = sample.name}, [&] {
      const Prediction prediction = meaning_.read(sample, outputs);
      if (prediction.flaw != Prediction::Flaw::none)
        add_name(report_.samples_without_answer, sample.name);
      if (scorer_->add(entry, sample, prediction)) ++report_.samples;
    });
  }

  bool has_states() const { return !ir::with_states_of_stages(model_, interface_).states.empty(); }

  void start(const Sample& sample, const Features& outputs) {
    TaskOptions task = options_.judging;
    task.min_score = task.min_score.value_or(kLeastScoreToEvaluate);
    const auto recognised = [&] { return recognise(model_, interface_, sample, outputs, task); };
    std::optional<Meaning> meaning;
    if (task.task == Task::automatic) {
      const std::string classes = std::exchange(task.classes, {});
      meaning = recognised();
      task.classes = classes;
      const bool takes_list =
          meaning && (meaning->task == Task::classification || meaning->task == Task::regression);
      task.task = labels_.task().value_or(takes_list ? meaning->task : guess_for_list(outputs));
    }
    require_argument(task.task != Task::none, "a model is evaluated on a task, not on none");
    meaning_ = recognised().value();
    if (options_.judging.task == Task::automatic) {
      meaning_.clue = meaning && meaning->task == meaning_.task ? meaning->clue : "by the labels";
    }
    if (std::optional<Classes> classes = labels_.classes_by_folder(meaning_.classes)) {
      meaning_.classes = std::move(*classes);
      report_.warnings.emplace_back(
          "the model names no classes, so they are taken to be the folders in sorted order");
    }
    scorer_ = labels_.scorer_for(meaning_);
  }

  Task guess_for_list(const Features& outputs) const {
    const auto* first = std::get_if<Tensor>(&outputs.at(interface_.outputs.at(0).name));
    const bool is_one_number = first == nullptr || first->count() == 1;
    return is_one_number ? Task::regression : Task::classification;
  }

  void account() {
    for (const std::string& name : labels_.index().unmatched())
      add_name(report_.labels_without_sample, name);
    if (scorer_) {
      for (const auto& [label, count] : scorer_->unknown_labels())
        add_name(report_.labels_without_class, label, count);
    }
    warn(report_.samples_without_label, "sample",
         labels_.allows_no_entry() ? "with no label file, scored as empty"
                                   : "with no label, not scored");
    warn(report_.labels_without_sample, "label", "with no sample");
    warn(report_.labels_without_class, "label", "with no class in the model, not scored");
    warn(report_.samples_without_answer, "sample",
         "with an empty, constant, misshapen or non-finite output, scored as wrong");
  }

  void warn(const Unmatched& unmatched, std::string_view noun, std::string_view what) {
    if (unmatched.count == 0) return;
    const auto first =
        std::span(unmatched.names).first(std::min(unmatched.names.size(), kNamesSaid));
    report_.warnings.push_back(fmt::format("{} {}: '{}'{}", format_count(unmatched.count, noun),
                                           what, fmt::join(first, "', '"),
                                           unmatched.names.size() > kNamesSaid ? ", ..." : ""));
  }

  const ir::Model& model_;
  const Interface& interface_;
  SampleSource& samples_;
  const EvaluateOptions& options_;
  analysis::SampleRunner runner_;
  Labels labels_;
  Meaning meaning_;
  std::unique_ptr<Scorer> scorer_;
  TaskReport report_;
};

}  // namespace

TaskReport evaluate_task(const ir::Model& model, const runtime::SessionOptions& session,
                         SampleSource& samples, const EvaluateOptions& options) {
  return Evaluation(model, session, samples, options).run();
}

}  // namespace russet::tasks
