#include "tasks/sums.h"

#include <algorithm>

#include "base/fail.h"

namespace russet::tasks {

void MaskSums::add(int32_t truth, int32_t found) {
  if (std::max(truth, found) >= std::ssize(pixels_)) pixels_.resize(std::max(truth, found) + 1);
  ++pixels_[truth].truth;
  if (found >= 0) ++pixels_[found].found;
  if (found == truth) ++pixels_[truth].both;
}

void MaskSums::merge(const MaskSums& other) {
  pixels_.resize(std::max(pixels_.size(), other.pixels_.size()));
  for (size_t i = 0; i < other.pixels_.size(); ++i) {
    pixels_[i].truth += other.pixels_[i].truth;
    pixels_[i].found += other.pixels_[i].found;
    pixels_[i].both += other.pixels_[i].both;
  }
}

double MaskSums::mean_overlap() const {
  double sum = 0;
  double count = 0;
  for (const Pixels& each : pixels_) {
    if (each.truth + each.found == 0) continue;
    sum += each.overlap();
    ++count;
  }
  return sum / count;
}

double MaskSums::share_right() const {
  Pixels all;
  for (const Pixels& each : pixels_) all = {all.truth + each.truth, 0, all.both + each.both};
  return static_cast<double>(all.both) / static_cast<double>(all.truth);
}

std::vector<ClassFigure> MaskSums::by_class(const Classes& classes) const {
  std::vector<ClassFigure> figures;
  for (int64_t label = 0; label < std::ssize(pixels_); ++label) {
    const Pixels& each = pixels_[label];
    if (each.truth + each.found > 0)
      figures.push_back({classes.name_of(label), each.truth, each.overlap()});
  }
  std::ranges::stable_sort(figures, {}, &ClassFigure::value);
  return figures;
}

void ErrorSums::add(std::span<const double> truth, std::span<const double> found) {
  if (truth.size() != found.size()) {
    fail(ErrorCode::bad_data, "the model gives {} numbers, where {} are expected", found.size(),
         truth.size());
  }
  ErrorSums one;
  one.count_ = 1;
  one.means_.assign(truth.begin(), truth.end());
  for (size_t i = 0; i < truth.size(); ++i) {
    const double error = std::abs(found[i] - truth[i]);
    one.squares_ += error * error;
    one.magnitudes_ += error;
    one.largest_ = std::max(one.largest_, error);
  }
  merge(one);
}

void ErrorSums::merge(const ErrorSums& other) {
  if (other.count_ == 0) return;
  if (count_ == 0) means_.resize(other.means_.size());
  if (means_.size() != other.means_.size()) {
    fail(ErrorCode::bad_data, "the model gives {} numbers, where it gave {}", other.means_.size(),
         means_.size());
  }
  const double weight = other.count_ / (count_ + other.count_);
  for (size_t i = 0; i < means_.size(); ++i) {
    const double step = other.means_[i] - means_[i];
    spread_ += step * step * count_ * weight;
    means_[i] += step * weight;
  }
  count_ += other.count_;
  spread_ += other.spread_;
  squares_ += other.squares_;
  magnitudes_ += other.magnitudes_;
  largest_ = std::max(largest_, other.largest_);
}

}  // namespace russet::tasks
