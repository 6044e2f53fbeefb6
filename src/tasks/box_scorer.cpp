// COCO's mean average precision, over objects of all sizes.

#include <algorithm>

#include "base/fail.h"
#include "base/heartbeat.h"
#include "tasks/figures.h"
#include "tasks/scorer.h"

namespace russet::tasks {
namespace {

/// The overlaps that a match needs run from 0.5 to 0.95.
constexpr int kOverlaps = 10;
constexpr int kRecalls = 101;
constexpr int kMostOfClassInImage = 100;

struct ScoredBox {
  float score;
  uint8_t group;
  /// A bit for each overlap: whether it matched an object, and whether it matched only a crowd.
  uint16_t hits;
  uint16_t ignored;
};

struct ClassBoxes {
  std::array<int64_t, kGroups> objects = {};
  std::vector<ScoredBox> found;

  int64_t objects_without(int group) const {
    int64_t count = 0;
    for (int each = 0; each < kGroups; ++each) count += each == group ? 0 : objects[each];
    return count;
  }

  /// `found` must be sorted.
  double average_precision(int overlap, int without) const {
    const auto all = static_cast<double>(objects_without(without));
    const unsigned bit = 1U << static_cast<unsigned>(overlap);
    // At each hit in turn.
    std::vector<double> precisions;
    double seen = 0;
    for (const ScoredBox& box : found) {
      if (box.group == without || (box.ignored & bit) != 0) continue;
      ++seen;
      if ((box.hits & bit) != 0)
        precisions.push_back(static_cast<double>(precisions.size() + 1) / seen);
    }
    double sum = 0;
    double best = 0;
    size_t hits = precisions.size();
    for (int recall = kRecalls - 1; recall >= 0; --recall) {
      for (; hits > 0 && static_cast<double>(hits) / all >= recall * 0.01; --hits) {
        best = std::max(best, precisions[hits - 1]);
      }
      sum += best;
    }
    return sum / kRecalls;
  }

  double mean_precision(int overlaps, int without) const {
    double sum = 0;
    for (int overlap = 0; overlap < overlaps; ++overlap) sum += average_precision(overlap, without);
    return sum / overlaps;
  }
};

/// The best object that is still free, or else a crowd. Returns its index, or -1.
int64_t match_box(const Box& box, const std::vector<data::LabelledBox>& truths,
                  const std::vector<bool>& is_taken, double least) {
  int64_t best = -1;
  for (const bool of_crowds : {false, true}) {
    for (int64_t i = 0; i < std::ssize(truths); ++i) {
      const data::LabelledBox& truth = truths[i];
      if (truth.is_crowd != of_crowds || (is_taken[i] && !of_crowds)) continue;
      const double fit =
          of_crowds ? shared_area(box, truth.box) / (box[2] * box[3]) : overlap(box, truth.box);
      if (fit >= least) std::tie(least, best) = std::pair(fit, i);
    }
    if (best >= 0) break;
  }
  return best;
}

class BoxScorer : public Scorer {
 public:
  BoxScorer(const data::BoxLabels& labels, const Classes& classes)
      : labels_(labels), classes_(classes) {
    int64_t rank = 0;
    for (const auto& [id, name] : labels.categories) {
      // COCO's ids have gaps, which some models keep and others close.
      const bool is_by_rank = std::ssize(labels.categories) == classes.count();
      class_of_[id] = classes.names().empty() ? classes.find_number(is_by_rank ? rank : id)
                                              : classes.find(name);
      if (class_of_[id]) names_[*class_of_[id]] = name;
      ++rank;
    }
  }

  bool add(std::optional<size_t> entry, const Sample& sample,
           const Prediction& prediction) override {
    const Frame frame = frame_of(sample);
    const auto group = static_cast<uint8_t>(samples_++ % kGroups);
    std::map<int64_t, std::vector<data::LabelledBox>> truths;
    for (data::LabelledBox truth :
         entry ? labels_.boxes[*entry] : std::vector<data::LabelledBox>()) {
      const std::optional<int64_t> label = class_of(truth.category);
      if (!label) continue;
      for (int k = 0; k < 4 && labels_.is_yolo; ++k)
        truth.box[k] *= static_cast<double>(k % 2 == 0 ? frame.width : frame.height);
      truths[*label].push_back(truth);
      if (!truth.is_crowd) ++by_class_[*label].objects[group];
    }
    std::map<int64_t, std::vector<Detection>> found;
    for (const auto& [label, score, box] : prediction.detections) {
      if (std::ssize(found[label]) < kMostOfClassInImage)
        found[label].push_back({label, score, in_pixels(box, frame)});
    }
    for (const auto& [label, detections] : found)
      score(detections, truths[label], group, by_class_[label].found);
    return true;
  }

  void finish(TaskReport& report) const override {
    std::vector<ClassBoxes> sorted;
    for (const auto& [label, boxes] : by_class_) {
      const int64_t objects = boxes.objects_without(kNoGroup);
      if (objects == 0) continue;
      std::ranges::stable_sort(sorted.emplace_back(boxes).found, std::greater(), &ScoredBox::score);
      report.classes.push_back({names_.contains(label) ? names_.at(label) : classes_.name_of(label),
                                objects, sorted.back().mean_precision(kOverlaps, kNoGroup)});
    }
    if (sorted.empty())
      fail(ErrorCode::bad_data,
           "the labels have no object of the model's classes on these samples");
    std::ranges::stable_sort(report.classes, {}, &ClassFigure::value);
    const auto figure = [&](const char* key, const char* title, int overlaps) {
      return jackknife_figure(key, title, Unit::share, samples_, [&](int without) {
        double sum = 0;
        double count = 0;
        for (const ClassBoxes& boxes : sorted) {
          Heartbeat::beat();
          if (boxes.objects_without(without) == 0) continue;
          sum += boxes.mean_precision(overlaps, without);
          ++count;
        }
        return sum / count;
      });
    };
    report.figures = {figure("map", "mAP, at IoU 0.5 to 0.95", kOverlaps),
                      figure("map50", "mAP, at IoU 0.5", 1)};
  }

 private:
  std::optional<int64_t> class_of(int64_t category) {
    const auto listed = class_of_.find(category);
    const bool is_listed = listed != class_of_.end();
    std::optional<int64_t> label = is_listed ? listed->second : std::nullopt;
    if (labels_.is_yolo) label = classes_.find_number(category);
    if (!label)
      note_unknown(is_listed ? labels_.categories.at(category) : std::to_string(category));
    return label;
  }

  static void score(const std::vector<Detection>& detections,
                    const std::vector<data::LabelledBox>& truths, uint8_t group,
                    std::vector<ScoredBox>& found) {
    const size_t first = found.size();
    for (const Detection& each : detections)
      found.push_back({static_cast<float>(each.score), group, 0, 0});
    for (unsigned step = 0; step < kOverlaps && !truths.empty(); ++step) {
      std::vector<bool> is_taken(truths.size());
      for (size_t i = 0; i < detections.size(); ++i) {
        const int64_t match = match_box(detections[i].box, truths, is_taken, 0.5 + step * 0.05);
        if (match < 0) continue;
        is_taken[match] = true;
        (truths[match].is_crowd ? found[first + i].ignored : found[first + i].hits) |= 1U << step;
      }
    }
  }

  const data::BoxLabels& labels_;
  const Classes& classes_;
  /// By a category's id, and the reverse.
  std::map<int64_t, std::optional<int64_t>> class_of_;
  std::map<int64_t, std::string> names_;
  std::map<int64_t, ClassBoxes> by_class_;
  int64_t samples_ = 0;
};

}  // namespace

std::unique_ptr<Scorer> make_box_scorer(const data::BoxLabels& labels, const Classes& classes) {
  return std::make_unique<BoxScorer>(labels, classes);
}

}  // namespace russet::tasks
