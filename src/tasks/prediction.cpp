#include "tasks/prediction.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace russet::tasks {

std::vector<int64_t> best_of(std::span<const double> scores, size_t count) {
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + std::min<int64_t>(count, std::ssize(order));
  std::ranges::partial_sort(order, end, {}, [&](int64_t i) { return std::pair(-scores[i], i); });
  return {order.begin(), end};
}

double shared_area(const Box& a, const Box& b) {
  const auto shared = [&](int axis) {
    return std::max(
        0.0, std::min(a[axis] + a[axis + 2], b[axis] + b[axis + 2]) - std::max(a[axis], b[axis]));
  };
  return shared(0) * shared(1);
}

double overlap(const Box& a, const Box& b) {
  const double shared = shared_area(a, b);
  return shared > 0 ? shared / (a[2] * a[3] + b[2] * b[3] - shared) : 0;
}

Frame frame_of(const Sample& sample) {
  if (sample.frame) return *sample.frame;
  const std::optional<TensorView> picture = picture_in(sample);
  const int64_t width = picture ? picture->shape[1] : 1;
  const int64_t height = picture ? picture->shape[0] : 1;
  return {width, height, {0, 0, static_cast<double>(width), static_cast<double>(height)}};
}

Box in_pixels(const Box& box, const Frame& frame) {
  const auto [left, top, width, height] = frame.seen;
  return {left + box[0] * width, top + box[1] * height, box[2] * width, box[3] * height};
}

std::vector<int32_t> mask_in_pixels(const Prediction& prediction, const Frame& frame) {
  // Each pixel takes the class at its centre.
  const auto source = [&](int64_t pixel, int axis) {
    const int64_t size = prediction.shape[1 - axis];
    const double place = (static_cast<double>(pixel) + 0.5 - frame.seen[axis]) *
                         static_cast<double>(size) / frame.seen[axis + 2];
    return place >= 0 && place < static_cast<double>(size) ? static_cast<int64_t>(place) : -1;
  };
  std::vector<int64_t> columns(frame.width);
  for (int64_t x = 0; x < frame.width; ++x) columns[x] = source(x, 0);
  std::vector<int32_t> classes(frame.width * frame.height, -1);
  for (int64_t y = 0; y < frame.height; ++y) {
    const int64_t row = source(y, 1);
    for (int64_t x = 0; x < frame.width && row >= 0; ++x) {
      if (columns[x] < 0) continue;
      classes[y * frame.width + x] = prediction.mask[row * prediction.shape[1] + columns[x]];
    }
  }
  return classes;
}

std::optional<TensorView> as_picture(const Feature& feature) {
  if (const auto* image = std::get_if<Image>(&feature)) return image->pixels.view();
  const auto* tensor = std::get_if<Tensor>(&feature);
  if (tensor == nullptr) return std::nullopt;
  Shape shape = tensor->shape();
  while (shape.rank() > 3 && shape[0] == 1) shape.erase(0);
  if (shape.rank() == 2) shape.insert(0, 1);
  if (shape.rank() != 3 || shape[1] < 2) return std::nullopt;
  const void* data = tensor->view().data;
  if ((shape[0] == 1 || shape[0] == 3) && shape[2] > 1) {
    return TensorView{
        data, tensor->dtype(), {shape[1], shape[2], shape[0]}, {shape[2], 1, shape[1] * shape[2]}};
  }
  if (shape[0] < 2 || (shape[2] != 1 && shape[2] != 3)) return std::nullopt;
  return TensorView::row_major(data, tensor->dtype(), shape);
}

std::optional<TensorView> picture_in(const Sample& sample) {
  std::optional<TensorView> found;
  for (const auto& [name, input] : sample.inputs) {
    const std::optional<TensorView> picture = as_picture(input);
    if (picture && (!found || picture->shape.count() > found->shape.count())) found = picture;
  }
  return found;
}

}  // namespace russet::tasks
