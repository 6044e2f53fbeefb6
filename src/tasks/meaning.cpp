#include "tasks/meaning.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/result_file.h"

namespace russet::tasks {
namespace {

using Flaw = Prediction::Flaw;

constexpr double kMostMaskClasses = 65536;

std::vector<double> values_of(const Tensor& tensor) {
  const Tensor wide = tensor.as(DType::fp64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

bool are_finite(const Tensor& tensor) {
  if (tensor.dtype() == DType::fp64) {
    return std::ranges::all_of(tensor.values<double>(), [](double x) { return std::isfinite(x); });
  }
  const Tensor floats = tensor.as(DType::fp32);
  return std::ranges::all_of(floats.values<float>(), [](float x) { return std::isfinite(x); });
}

/// One number stands for two classes: it is the second's probability, or else its logit.
std::vector<double> scores_of(const Meaning& meaning, const Tensor& tensor) {
  std::vector<double> scores = values_of(tensor);
  if (scores.size() == 1) {
    const double yes = meaning.gives_logit ? 1 / (1 + std::exp(-scores[0])) : scores[0];
    return {1 - yes, yes};
  }
  return scores;
}

/// One plane holds classes' numbers, or else says how likely the second of two classes is.
void read_plane(const Meaning& meaning, const Tensor& plane, Prediction& prediction) {
  const std::span<const float> values = plane.values<float>();
  const auto [least, most] = std::ranges::minmax(values);
  const bool are_whole = std::ranges::all_of(values, [](float x) { return x == std::floor(x); });
  const bool are_classes =
      meaning.gives_classes && are_whole && least >= 0 && most < kMostMaskClasses;
  const float threshold = meaning.gives_logit ? 0 : (prediction.has_bytes ? 127.5F : 0.5F);
  for (const float value : values) {
    prediction.mask.push_back(are_classes ? static_cast<int32_t>(value)
                                          : (value > threshold ? 1 : 0));
  }
}

void read_mask(const Meaning& meaning, const Tensor& tensor, Prediction& prediction) {
  const Tensor scores = tensor.as(DType::fp32);
  const Shape shape = without_batch(tensor.shape(), 3);
  const bool is_last = meaning.has_classes_last;
  const int64_t classes = shape[is_last ? 2 : 0];
  prediction.shape = is_last ? shape.slice(0, 2) : shape.slice(1);
  if (classes == 1) return read_plane(meaning, scores, prediction);

  const int64_t pixels = prediction.shape.count();
  const float* values = scores.values<float>().data();
  prediction.mask.resize(pixels);
  std::vector<float> best(pixels, -INFINITY);
  for (int32_t label = 0; label < classes; ++label) {
    for (int64_t i = 0; i < pixels; ++i) {
      const float score = values[is_last ? i * classes + label : label * pixels + i];
      if (score > best[i]) std::tie(best[i], prediction.mask[i]) = std::pair(score, label);
    }
  }
}

/// The numbers of boxes, pixels and tokens may change from sample to sample, and nothing else.
bool is_like_the_first(const Meaning& meaning, const Features& outputs) {
  const Feature& feature = outputs.at(meaning.output);
  const Shape shape = data::to_tensor(feature).shape();
  const auto keeps = [&](int rank, int axis) {
    const Shape now = without_batch(shape, rank);
    return now.rank() == rank && now[axis] == without_batch(meaning.first_shape, rank)[axis];
  };
  switch (meaning.task) {
    case Task::detection:
      return keeps(2, meaning.layout == BoxLayout::columns ? 0 : 1) &&
             (meaning.boxes.empty() ||
              data::to_tensor(outputs.at(meaning.boxes)).count() == 4 * without_batch(shape, 2)[0]);
    case Task::segmentation: return keeps(3, meaning.has_classes_last ? 2 : 0);
    case Task::image: return as_picture(feature).has_value();
    case Task::embedding: return true;
    default: return shape.count() == meaning.first_shape.count();
  }
}

}  // namespace

Shape without_batch(Shape shape, int rank) {
  while (shape.rank() > rank && shape[0] == 1) shape.erase(0);
  while (shape.rank() < rank) shape.insert(0, 1);
  return shape;
}

std::string Meaning::describe() const {
  const std::string of = classes.count() > 1 ? fmt::format(" of {} classes", classes.count()) : "";
  return fmt::format("{}{} in '{}', {}", to_string(task), of, output, clue);
}

Prediction Meaning::read(const Sample& sample, const Features& outputs) const {
  const Feature& feature = outputs.at(output);
  const Tensor tensor = data::to_tensor(feature);
  Prediction prediction{.has_bytes = tensor.dtype() == DType::uint8};
  if (!are_finite(tensor) || (!boxes.empty() && !are_finite(data::to_tensor(outputs.at(boxes))))) {
    return {Flaw::not_finite};
  }
  if (tensor.count() == 0) return {task == Task::detection ? Flaw::none : Flaw::empty};
  if (!is_like_the_first(*this, outputs)) return {Flaw::misshapen};

  if (task == Task::detection) {
    prediction.detections = read_boxes(*this, picture_in(sample), outputs);
  } else if (task == Task::segmentation) {
    read_mask(*this, tensor, prediction);
  } else if (task == Task::classification) {
    prediction.values = scores_of(*this, tensor);
  } else if (task == Task::image) {
    const TensorView pixels = as_picture(feature).value();
    prediction.shape = pixels.shape;
    prediction.values = values_of(Tensor::copy_of(pixels));
  } else {
    prediction.values = values_of(tensor);
  }
  const std::vector<double>& values = prediction.values;
  if (task != Task::regression && tensor.count() > 1 && !values.empty() &&
      std::ranges::count(values, values[0]) == std::ssize(values)) {
    prediction.flaw = Flaw::constant;
  }
  return prediction;
}

}  // namespace russet::tasks
