#include "tasks/pictures.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/fail.h"
#include "data/drawing.h"
#include "data/resize.h"

namespace russet::tasks {
namespace {

constexpr size_t kLabelsShown = 5;
constexpr double kSmallSide = 288;

Frame whole_frame(const Tensor& pixels) {
  const Shape& shape = pixels.shape();
  return data::frame_of(shape, shape[0], shape[1], Resize::none);
}

Tensor shrunk(const Tensor& pixels) {
  const Shape& shape = pixels.shape();
  const double factor = kSmallSide / static_cast<double>(std::max(shape[0], shape[1]));
  const auto side = [&](int axis) {
    return std::max<int64_t>(std::llround(factor * static_cast<double>(shape[axis])), 1);
  };
  return data::resize(pixels, side(0), side(1), Resize::stretch);
}

Tensor with_mask(const Tensor& pixels, const Prediction& prediction) {
  Tensor painted = data::in_colour(pixels);
  const std::vector<int32_t> classes = mask_in_pixels(prediction, whole_frame(pixels));
  const std::span<uint8_t> values = painted.mutable_values<uint8_t>();
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = (values[i] + data::colour_of(classes[i / 3])[i % 3]) / 2;
  }
  return painted;
}

}  // namespace

std::vector<Found> found_in(const Prediction& prediction, const Meaning& meaning,
                            const Frame& frame) {
  std::vector<Found> found;
  if (meaning.task == Task::classification) {
    for (const int64_t label : best_of(prediction.values, kLabelsShown)) {
      found.push_back({meaning.classes.name_of(label), prediction.values[label]});
    }
  }
  for (const auto& [label, score, box] : prediction.detections) {
    found.push_back({meaning.classes.name_of(label), score, in_pixels(box, frame)});
  }
  std::map<int32_t, double> pixels;
  for (const int32_t label : prediction.mask) ++pixels[label];
  for (const auto& [label, count] : pixels) {
    found.push_back(
        {meaning.classes.name_of(label), count / static_cast<double>(prediction.mask.size())});
  }
  std::ranges::stable_sort(found, std::greater(), &Found::score);
  return found;
}

Tensor to_pixels(const TensorView& picture) {
  Tensor given = Tensor::copy_of(picture);
  if (given.dtype() == DType::uint8) return given;
  const Tensor floats = given.as(DType::fp32);
  const std::span<const float> values = floats.values<float>();
  float least = INFINITY;
  float most = -INFINITY;
  for (const float value : values) {
    if (std::isfinite(value))
      std::tie(least, most) = std::pair(std::min(least, value), std::max(most, value));
  }
  Tensor pixels(DType::uint8, given.shape());
  std::ranges::transform(values, pixels.mutable_values<uint8_t>().begin(), [&](double value) {
    const double share = (value - least) / (double{most} - least);
    return static_cast<uint8_t>(std::isfinite(share) ? std::lround(255 * share) : 0);
  });
  return pixels;
}

Tensor with_boxes(const Tensor& pixels, const Prediction& prediction, const Classes& classes) {
  Tensor drawn = data::in_colour(pixels);
  // The best comes last, and so on top.
  for (auto each = prediction.detections.rbegin(); each != prediction.detections.rend(); ++each) {
    data::draw_box(drawn, in_pixels(each->box, whole_frame(pixels)),
                   data::colour_of(each->label + 1),
                   fmt::format("{} {:.2f}", classes.name_of(each->label), each->score));
  }
  return drawn;
}

std::string mask_png(const Prediction& prediction, const Frame& frame) {
  constexpr int32_t kUnseen = 255;
  const std::vector<int32_t> classes = mask_in_pixels(prediction, frame);
  Tensor indices(DType::uint8, {frame.height, frame.width, 1});
  std::ranges::transform(classes, indices.mutable_values<uint8_t>().begin(), [](int32_t label) {
    if (label >= kUnseen)
      fail(ErrorCode::unsupported, "the class {} does not fit in a PNG mask", label);
    return static_cast<uint8_t>(label < 0 ? kUnseen : label);
  });
  std::vector<data::Colour> palette(kUnseen + 1, {255, 255, 255});
  for (int32_t label = 0; label < kUnseen; ++label) palette[label] = data::colour_of(label);
  return data::encode_png(indices, palette);
}

Answer small_answer(const Sample& sample, const Prediction& prediction, const Meaning& meaning,
                    WorstSample& worst) {
  std::optional<TensorView> picture = picture_in(sample);
  Tensor output;
  if (meaning.task == Task::image && !prediction.values.empty()) {
    output = Tensor::of<double>(prediction.shape, prediction.values);
    if (prediction.has_bytes) output = output.as(DType::uint8);
    picture = output.view();
  }
  if (!picture) return {.found = found_in(prediction, meaning, frame_of(sample))};
  Tensor pixels = shrunk(to_pixels(*picture));
  if (!prediction.mask.empty()) pixels = with_mask(pixels, prediction);
  worst.height = pixels.shape()[0];
  worst.width = pixels.shape()[1];
  return {data::encode_png(pixels), found_in(prediction, meaning, whole_frame(pixels))};
}

}  // namespace russet::tasks
