// Decodes the boxes of each layout.

#include <algorithm>
#include <cmath>

#include "data/result_file.h"
#include "ops/suppression.h"
#include "tasks/meaning.h"

namespace russet::tasks {
namespace {

/// Ultralytics' default.
constexpr float kOverlapToSuppress = 0.7F;

/// Coordinates beyond this are pixels, and not fractions of the image.
constexpr float kLargestFraction = 2;

/// As ops::Boxes describes them.
struct Proposals {
  std::vector<float> coordinates;
  std::vector<float> scores;
};

Tensor matrix_of(const Features& outputs, const std::string& name) {
  const Tensor tensor = data::to_tensor(outputs.at(name)).as(DType::fp32);
  return tensor.reshaped(without_batch(tensor.shape(), 2));
}

void to_probabilities(std::span<const float> logits, std::span<float> scores,
                      const Meaning& meaning) {
  if (!meaning.gives_logit) return void(std::copy_n(logits.begin(), scores.size(), scores.begin()));
  const float peak = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(double{logit} - peak);
  for (size_t i = 0; i < scores.size(); ++i) {
    const double logit = logits[i];
    scores[i] =
        static_cast<float>(meaning.layout == BoxLayout::sigmoids ? 1 / (1 + std::exp(-logit))
                                                                 : std::exp(logit - peak) / sum);
  }
}

Proposals proposals_of(const Meaning& meaning, const Features& outputs) {
  const Tensor matrix = matrix_of(outputs, meaning.output);
  const int64_t classes = meaning.classes.count();
  const bool is_turned = meaning.layout == BoxLayout::columns;
  const int64_t count = matrix.shape()[is_turned ? 1 : 0];
  const int64_t width = matrix.count() / count;
  const int64_t first_score = is_turned ? 4 : (meaning.layout == BoxLayout::objectness ? 5 : 0);
  const Tensor boxes = meaning.boxes.empty() ? matrix : matrix_of(outputs, meaning.boxes);

  Proposals proposals{std::vector<float>(count * 4), std::vector<float>(count * classes)};
  const std::span<const float> values = matrix.values<float>();
  for (int64_t i = 0; i < count; ++i) {
    const std::span<float> scores = std::span(proposals.scores).subspan(i * classes, classes);
    if (!meaning.boxes.empty()) {
      std::copy_n(&boxes.values<float>()[i * 4], 4, &proposals.coordinates[i * 4]);
      to_probabilities(values.subspan(i * width, width), scores, meaning);
      continue;
    }
    const auto at = [&](int64_t k) { return values[is_turned ? k * count + i : i * width + k]; };
    for (int k = 0; k < 4; ++k) proposals.coordinates[i * 4 + k] = at(k);
    for (int64_t k = 0; k < classes; ++k) scores[k] = at(first_score + k) * (is_turned ? 1 : at(4));
  }
  return proposals;
}

std::vector<Detection> best_proposals(const Meaning& meaning, const Proposals& proposals) {
  const int64_t count = std::ssize(proposals.coordinates) / 4;
  std::vector<ops::RankedBox> scratch(count);
  std::vector<Detection> detections;
  const ops::SuppressionRule rule{meaning.needs_suppression ? kOverlapToSuppress : INFINITY,
                                  static_cast<float>(meaning.min_score), true, kMostBoxes};
  const auto kept = ops::suppress_overlaps(
      {proposals.coordinates.data(), proposals.scores.data(), count, meaning.classes.count()}, rule,
      scratch.data());
  for (const auto& [index, label, score] : kept) {
    const float* box = &proposals.coordinates[index * 4];
    detections.push_back(
        {label, score, {box[0] - box[2] / 2.0, box[1] - box[3] / 2.0, box[2], box[3]}});
  }
  return detections;
}

std::vector<Detection> finished_boxes(const Meaning& meaning, const Tensor& matrix) {
  constexpr float kMostClasses = 1 << 24;
  std::vector<Detection> detections;
  for (int64_t i = 0; i < matrix.shape()[0]; ++i) {
    const float* row = &matrix.values<float>()[i * matrix.shape()[1]];
    if (row[4] < meaning.min_score) continue;
    detections.push_back({std::lround(std::clamp(row[5], 0.0F, kMostClasses)),
                          row[4],
                          {row[0], row[1], row[2] - row[0], row[3] - row[1]}});
  }
  std::ranges::stable_sort(detections, std::greater(), &Detection::score);
  return detections;
}

}  // namespace

std::vector<Detection> read_boxes(const Meaning& meaning, const std::optional<TensorView>& picture,
                                  const Features& outputs) {
  std::vector<Detection> detections =
      meaning.layout == BoxLayout::finished
          ? finished_boxes(meaning, matrix_of(outputs, meaning.output))
          : best_proposals(meaning, proposals_of(meaning, outputs));
  // A fixed number of rows is filled up with zeros.
  std::erase_if(detections, [](const Detection& each) { return each.score <= 0; });
  const bool are_pixels = picture && std::ranges::any_of(detections, [](const Detection& each) {
                            return std::ranges::max(each.box) > kLargestFraction;
                          });
  for (Detection& detection : detections) {
    for (int k = 0; k < 4 && are_pixels; ++k) {
      detection.box[k] /= static_cast<double>(picture->shape[1 - k % 2]);
    }
  }
  return detections;
}

}  // namespace russet::tasks
