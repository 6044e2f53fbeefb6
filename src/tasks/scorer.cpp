#include "tasks/scorer.h"

#include <algorithm>

#include "base/fail.h"
#include "data/result_file.h"
#include "tasks/figures.h"
#include "tasks/sums.h"

namespace russet::tasks {
namespace {

/// Sums that are kept apart by group.
template <typename Sums>
struct Grouped {
  std::array<Sums, kGroups> groups;
  int64_t samples = 0;

  Sums& next() { return groups[samples++ % kGroups]; }
  Sums without(int left_out) const {
    Sums all;
    for (int group = 0; group < kGroups; ++group) {
      if (group != left_out) all.merge(groups[group]);
    }
    return all;
  }
  Figure figure(std::string key, std::string title, Unit unit, double (Sums::*of)() const) const {
    return jackknife_figure(std::move(key), std::move(title), unit, samples,
                            [&](int group) { return (without(group).*of)(); });
  }
};

class LabelScorer : public Scorer {
 public:
  LabelScorer(const data::LabelList& labels, const Classes& classes)
      : labels_(labels), classes_(classes) {}

  bool add(std::optional<size_t> entry, const Sample& /*sample*/,
           const Prediction& prediction) override {
    const std::string& label = labels_.labels[entry.value()];
    const std::optional<int64_t> truth = classes_.find(label);
    if (!truth) {
      note_unknown(label);
      return false;
    }
    std::vector<int64_t> best = {kNoAnswer};
    if (prediction.flaw == Prediction::Flaw::none) best = best_of(prediction.values, 5);
    ++confusions_[{*truth, best[0]}];
    in_top5_ += std::ranges::count(best, *truth);
    return true;
  }

  void finish(TaskReport& report) const override {
    std::map<int64_t, std::pair<int64_t, int64_t>> right_of_all;
    int64_t right = 0;
    for (const auto& [pair, count] : confusions_) {
      const auto [truth, found] = pair;
      report.confusion.push_back(
          {classes_.name_of(truth), found == kNoAnswer ? "" : classes_.name_of(found), count});
      right_of_all[truth].second += count;
      if (truth == found) right += right_of_all[truth].first = count;
    }
    for (const auto& [label, counts] : right_of_all) {
      report.classes.push_back(
          {classes_.name_of(label), counts.second,
           static_cast<double>(counts.first) / static_cast<double>(counts.second)});
    }
    std::ranges::stable_sort(report.classes, {}, &ClassFigure::value);
    report.figures = {share_figure("top1", "Top-1 accuracy", right, report.samples)};
    if (classes_.count() > 5) {
      report.figures.push_back(share_figure("top5", "Top-5 accuracy", in_top5_, report.samples));
    }
  }

 private:
  static constexpr int64_t kNoAnswer = -1;

  const data::LabelList& labels_;
  const Classes& classes_;
  std::map<std::pair<int64_t, int64_t>, int64_t> confusions_;
  int64_t in_top5_ = 0;
};

class NumberScorer : public Scorer {
 public:
  explicit NumberScorer(const data::LabelList& labels) : labels_(labels) {}

  bool add(std::optional<size_t> entry, const Sample& /*sample*/,
           const Prediction& prediction) override {
    const std::vector<double> truth =
        data::read_numbers(labels_.labels[entry.value()], labels_.notation);
    const bool is_given = prediction.flaw == Prediction::Flaw::none;
    sums_.next().add(truth,
                     is_given ? prediction.values : std::vector<double>(truth.size(), INFINITY));
    return true;
  }

  void finish(TaskReport& report) const override {
    report.figures = {
        sums_.figure("rmse", "Root mean square error", Unit::plain, &ErrorSums::root_mean_square),
        sums_.figure("mae", "Mean absolute error", Unit::plain, &ErrorSums::mean_absolute)};
    Figure explained = sums_.figure("r2", "R squared", Unit::plain, &ErrorSums::r2);
    if (std::isfinite(explained.value)) report.figures.push_back(std::move(explained));
  }

 private:
  const data::LabelList& labels_;
  Grouped<ErrorSums> sums_;
};

class MaskScorer : public Scorer {
 public:
  MaskScorer(const data::MaskLabels& labels, const Classes& classes)
      : labels_(labels), classes_(classes) {}

  bool add(std::optional<size_t> entry, const Sample& sample,
           const Prediction& prediction) override {
    const std::string& path = labels_.paths[entry.value()];
    const Tensor mask = data::read_mask(path);
    const std::span<const uint8_t> truth = mask.values<uint8_t>();
    const Frame frame = frame_of(sample);
    if (mask.shape() != Shape{frame.height, frame.width}) {
      throw Error(ErrorCode::bad_data,
                  fmt::format("the mask is {} x {}, but its image is {} x {}", mask.shape()[1],
                              mask.shape()[0], frame.width, frame.height),
                  {.file = path});
    }
    const bool is_given = !prediction.mask.empty();
    const std::vector<int32_t> found =
        is_given ? mask_in_pixels(prediction, frame) : std::vector<int32_t>();
    // 255 marks what is not to be scored, but two classes are often drawn as black and white.
    const bool has_white = classes_.count() == 2 && std::ranges::find(truth, 1) == truth.end();
    std::set<int32_t> unknown;
    MaskSums sums;
    for (size_t i = 0; i < truth.size(); ++i) {
      const int32_t label = has_white && truth[i] == UINT8_MAX ? 1 : truth[i];
      if (label == UINT8_MAX || (is_given && found[i] < 0)) continue;
      classes_.find_number(label) ? sums.add(label, is_given ? found[i] : -1)
                                  : void(unknown.insert(label));
    }
    for (const int32_t label : unknown) note_unknown(std::to_string(label));
    if (std::isnan(sums.share_right())) return false;
    sums_.next().merge(sums);
    return true;
  }

  void finish(TaskReport& report) const override {
    report.figures = {
        sums_.figure("miou", "Mean IoU", Unit::share, &MaskSums::mean_overlap),
        sums_.figure("pixel_accuracy", "Pixel accuracy", Unit::share, &MaskSums::share_right)};
    report.classes = sums_.without(kNoGroup).by_class(classes_);
  }

 private:
  const data::MaskLabels& labels_;
  const Classes& classes_;
  Grouped<MaskSums> sums_;
};

}  // namespace

std::unique_ptr<Scorer> make_label_scorer(const data::LabelList& labels, const Classes& classes) {
  return std::make_unique<LabelScorer>(labels, classes);
}

std::unique_ptr<Scorer> make_number_scorer(const data::LabelList& labels) {
  return std::make_unique<NumberScorer>(labels);
}

std::unique_ptr<Scorer> make_mask_scorer(const data::MaskLabels& labels, const Classes& classes) {
  return std::make_unique<MaskScorer>(labels, classes);
}

}  // namespace russet::tasks
