#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "russet/internal/text.h"
#include "tasks/agreement.h"
#include "tasks/figures.h"

namespace russet::tasks {
namespace {

/// Of two images' values in a window.
struct WindowSums {
  double a = 0;
  double b = 0;
  double squares = 0;
  double products = 0;

  void add(const WindowSums& other, double sign) {
    *this = {a + sign * other.a, b + sign * other.b, squares + sign * other.squares,
             products + sign * other.products};
  }

  /// Wang and others' structural similarity, for values in a range of 1.
  double similarity(double count) const {
    constexpr double kMeanFloor = 0.01 * 0.01;
    constexpr double kVarianceFloor = 0.03 * 0.03;
    const double means = (a * a + b * b) / count;
    const double joint = a * b / count;
    return (2 * joint / count + kMeanFloor) / (means / count + kMeanFloor) *
           (2 * (products - joint) / (count - 1) + kVarianceFloor) /
           ((squares - means) / (count - 1) + kVarianceFloor);
  }
};

/// The mean over every channel's windows of 7 by 7.
double structural_similarity(const Prediction& a, const Prediction& b, double range) {
  const int64_t height = a.shape[0];
  const int64_t width = a.shape[1];
  const int64_t channels = a.shape[2];
  const int64_t side = std::min({int64_t{7}, height, width});
  const auto at = [&](int64_t index) {
    const double x = a.values[index] / range;
    const double y = b.values[index] / range;
    return WindowSums{x, y, x * x + y * y, x * y};
  };
  const int64_t row = width * channels;
  std::vector<WindowSums> columns(row);
  double sum = 0;
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t i = 0; i < row; ++i) {
      columns[i].add(at(y * row + i), 1);
      if (y >= side) columns[i].add(at((y - side) * row + i), -1);
    }
    for (int64_t channel = 0; channel < channels && y + 1 >= side; ++channel) {
      WindowSums window;
      for (int64_t x = 0; x < width; ++x) {
        window.add(columns[x * channels + channel], 1);
        if (x >= side) window.add(columns[(x - side) * channels + channel], -1);
        if (x + 1 >= side) sum += window.similarity(static_cast<double>(side * side));
      }
    }
  }
  return sum / static_cast<double>((height - side + 1) * (width - side + 1) * channels);
}

class ImageAgreement : public Agreement {
 public:
  Harm add(const Prediction& a, const Prediction& b) override {
    const auto [least, most] = std::ranges::minmax(a.values);
    const double range = a.has_bytes ? 255 : most - least;
    double noise = INFINITY;
    double similarity = 0;
    if (b.shape == a.shape) {
      noise = 0;
      for (size_t i = 0; i < a.values.size(); ++i)
        noise += std::pow((b.values[i] - a.values[i]) / range, 2);
      noise /= static_cast<double>(a.values.size());
      similarity = noise == 0 ? 1 : structural_similarity(a, b, range);
    }
    ++count_;
    noise_ += noise;
    worst_noise_ = std::max(worst_noise_, noise);
    similarity_ += similarity;
    return {noise, "a PSNR of " + format_snr(decibels(noise))};
  }

  void finish(TaskComparison& result) const override {
    const double similarity = similarity_ / count_;
    result.figures = {
        make_figure("psnr", "PSNR", decibels(noise_ / count_), Unit::decibels),
        make_figure("worst_psnr", "Worst PSNR", decibels(worst_noise_), Unit::decibels),
        make_figure("ssim", "Structural similarity", similarity, Unit::plain)};
    result.agreement = similarity > 0 ? similarity : 0;
    result.summary = fmt::format("the structural similarity is {:.4f}, and the PSNR {}", similarity,
                                 result.figures[0].text);
  }

 private:
  static double decibels(double noise) { return -10 * std::log10(noise); }

  double count_ = 0;
  double noise_ = 0;
  double worst_noise_ = 0;
  double similarity_ = 0;
};

}  // namespace

std::unique_ptr<Agreement> make_image_agreement() { return std::make_unique<ImageAgreement>(); }

}  // namespace russet::tasks
