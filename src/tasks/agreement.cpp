#include "tasks/agreement.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "russet/internal/text.h"
#include "tasks/figures.h"
#include "tasks/sums.h"

namespace russet::tasks {
namespace {

class LabelAgreement : public Agreement {
 public:
  explicit LabelAgreement(const Classes& classes) : classes_(classes) {}

  Harm add(const Prediction& a, const Prediction& b) override {
    const std::vector<int64_t> wanted = best_of(a.values, 1);
    ++count_;
    if (b.flaw != Prediction::Flaw::none) return {2, "B gives no label"};
    const std::vector<int64_t> found = best_of(b.values, 5);
    in_top5_ += std::ranges::count(found, wanted[0]);
    if (found[0] == wanted[0]) {
      ++same_;
      return {};
    }
    // The surer the reference was, the worse.
    const auto [least, most] = std::ranges::minmax(a.values);
    const double rival = found[0] < std::ssize(a.values) ? a.values[found[0]] : least;
    return {0.001 + (most > least ? (most - rival) / (most - least) : 0),
            fmt::format("{} became {}", classes_.name_of(wanted[0]), classes_.name_of(found[0]))};
  }

  void finish(TaskComparison& result) const override {
    result.figures = {share_figure("top1_agreement", "Top-1 agreement", same_, count_)};
    if (classes_.count() > 5) {
      result.figures.push_back(
          share_figure("top5_agreement", "A's label in B's top 5", in_top5_, count_));
    }
    result.agreement = result.figures[0].value;
    result.summary = "top-1 agreement is " + format_share(*result.agreement);
  }

 private:
  const Classes& classes_;
  int64_t count_ = 0;
  int64_t same_ = 0;
  int64_t in_top5_ = 0;
};

class BoxAgreement : public Agreement {
 public:
  explicit BoxAgreement(const Classes& classes) : classes_(classes) {}

  /// Each of A's boxes, the best first, takes the free one of its class that it overlaps most.
  Harm add(const Prediction& a, const Prediction& b) override {
    constexpr double kLeastOverlap = 0.5;
    std::vector<Detection> free = b.detections;
    Boxes here;
    double doubt = 0;
    for (const Detection& wanted : a.detections) {
      const auto fit = [&](const Detection& other) {
        if (other.label != wanted.label) return 0.0;
        return other.box == wanted.box ? 1 : overlap(wanted.box, other.box);
      };
      const auto best = std::ranges::max_element(free, {}, fit);
      const bool is_kept = best != free.end() && fit(*best) >= kLeastOverlap;
      for (Boxes* boxes : {&here, &all_, &by_label_[wanted.label]})
        ++(is_kept ? boxes->kept : boxes->lost);
      if (!is_kept) {
        doubt += wanted.score;
        continue;
      }
      overlaps_ += fit(*best);
      free.erase(best);
    }
    for (const Detection& extra : free) {
      for (Boxes* boxes : {&here, &all_, &by_label_[extra.label]}) ++boxes->invented;
      doubt += extra.score;
    }
    return {doubt, here.words()};
  }

  void finish(TaskComparison& result) const override {
    result.figures = {make_figure("boxes_kept", "Boxes kept", all_.kept, Unit::count),
                      make_figure("boxes_lost", "Boxes lost", all_.lost, Unit::count),
                      make_figure("boxes_invented", "Boxes invented", all_.invented, Unit::count)};
    if (all_.kept > 0) {
      result.figures.push_back(
          make_figure("box_iou", "Overlap of those kept", overlaps_ / all_.kept, Unit::share));
    }
    for (const auto& [label, boxes] : by_label_) {
      result.classes.push_back(
          {classes_.name_of(label), std::llround(boxes.kept + boxes.lost), boxes.share()});
    }
    std::ranges::stable_sort(result.classes, {}, &ClassFigure::value);
    result.agreement = all_.share();
    result.summary =
        fmt::format("boxes agree to {} ({})", format_share(all_.share()), all_.words());
  }

 private:
  struct Boxes {
    double kept = 0;
    double lost = 0;
    double invented = 0;

    double share() const { return kept / (kept + lost + invented); }
    std::string words() const {
      return fmt::format("{:.0f} kept, {:.0f} lost, {:.0f} invented", kept, lost, invented);
    }
  };

  const Classes& classes_;
  Boxes all_;
  std::map<int64_t, Boxes> by_label_;
  double overlaps_ = 0;
};

class MaskAgreement : public Agreement {
 public:
  explicit MaskAgreement(const Classes& classes) : classes_(classes) {}

  Harm add(const Prediction& a, const Prediction& b) override {
    MaskSums here;
    for (size_t i = 0; i < a.mask.size(); ++i)
      here.add(a.mask[i], b.shape == a.shape ? b.mask[i] : -1);
    all_.merge(here);
    const double changed = 1 - here.share_right();
    return {changed, format_share(changed) + " of pixels changed class"};
  }

  void finish(TaskComparison& result) const override {
    result.figures = {
        make_figure("mask_iou", "Mean overlap of classes", all_.mean_overlap(), Unit::share),
        make_figure("pixel_agreement", "Pixels that agree", all_.share_right(), Unit::share)};
    result.classes = all_.by_class(classes_);
    result.agreement = all_.mean_overlap();
    result.summary = fmt::format("masks overlap by {} in the mean class, and {} in '{}'",
                                 format_share(all_.mean_overlap()),
                                 format_share(result.classes[0].value), result.classes[0].name);
  }

 private:
  const Classes& classes_;
  MaskSums all_;
};

class NumberAgreement : public Agreement {
 public:
  Harm add(const Prediction& a, const Prediction& b) override {
    const bool is_given = b.values.size() == a.values.size();
    ErrorSums here;
    here.add(a.values, is_given ? b.values : std::vector<double>(a.values.size(), INFINITY));
    all_.merge(here);
    return {here.largest(), fmt::format("off by {:.4g}", here.largest())};
  }

  void finish(TaskComparison& result) const override {
    result.figures = {
        make_figure("rmse", "Root mean square error", all_.root_mean_square(), Unit::plain),
        make_figure("mae", "Mean absolute error", all_.mean_absolute(), Unit::plain)};
    if (result.samples_judged < 2) {
      result.summary = "one sample does not show how the numbers vary";
      return;
    }
    result.agreement = all_.r2() > 0 ? all_.r2() : 0;
    result.summary = format_share(*result.agreement) + " of the variance is kept";
  }

 private:
  ErrorSums all_;
};

}  // namespace

std::unique_ptr<Agreement> make_agreement(Task task, const Classes& classes) {
  switch (task) {
    case Task::classification: return std::make_unique<LabelAgreement>(classes);
    case Task::detection: return std::make_unique<BoxAgreement>(classes);
    case Task::segmentation: return std::make_unique<MaskAgreement>(classes);
    case Task::embedding: return make_embedding_agreement();
    case Task::image: return make_image_agreement();
    default: return std::make_unique<NumberAgreement>();
  }
}

}  // namespace russet::tasks
