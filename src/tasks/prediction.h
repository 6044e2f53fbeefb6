#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "russet/samples.h"
#include "russet/task.h"

namespace russet::tasks {

/// Left, top, width and height.
using Box = std::array<double, 4>;

struct Detection {
  int64_t label = 0;
  double score = 0;
  /// In fractions of what the model sees.
  Box box = {};
};

/// What a model's outputs say of one sample. The task decides which fields are set.
struct Prediction {
  /// Why it says nothing.
  enum class Flaw { none, empty, constant, not_finite, misshapen };
  Flaw flaw = Flaw::none;

  /// A score for each class, an embedding, a regressor's numbers or an image's pixels.
  std::vector<double> values;
  /// The best first.
  std::vector<Detection> detections;
  /// A class for each pixel.
  std::vector<int32_t> mask;
  /// Of a mask, [height, width]; of an image, [height, width, channels].
  Shape shape;
  /// Whether an image's values run from 0 to 255.
  bool has_bytes = false;
};

/// The indices of the highest scores, the best first. Of equal ones the earlier wins.
std::vector<int64_t> best_of(std::span<const double> scores, size_t count);

double shared_area(const Box& a, const Box& b);
/// Intersection over union; 0 if both are empty.
double overlap(const Box& a, const Box& b);

/// A sample's own, or else one that shows all of its picture.
Frame frame_of(const Sample& sample);
/// From fractions of what the model sees to the pixels of the image.
Box in_pixels(const Box& box, const Frame& frame);
/// For each pixel of the image, its class in the mask; -1 where the model does not see it.
std::vector<int32_t> mask_in_pixels(const Prediction& prediction, const Frame& frame);

/// As [height, width, 1 or 3]. Nothing unless the feature is an image, or an array that could be.
std::optional<TensorView> as_picture(const Feature& feature);
/// The largest among the inputs.
std::optional<TensorView> picture_in(const Sample& sample);

}  // namespace russet::tasks
