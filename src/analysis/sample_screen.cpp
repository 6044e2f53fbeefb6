#include "analysis/sample_screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/calibration.h"
#include "analysis/difference.h"
#include "cpu/kernels/extremes.h"

namespace russet::analysis {
namespace {

constexpr size_t kSamplesAhead = 16;
constexpr size_t kFewestSamples = 8;
/// Such a sample would cost the others three of their eight bits.
constexpr float kWildFactor = 8;
/// If more than one sample in so many is that large, they are part of the data.
constexpr int64_t kRarity = 10;
constexpr size_t kSuspectsKept = 16;
constexpr size_t kSuspectsNamed = 5;
constexpr double kAlikeSnr = 60;

/// Null for anything but an array or an image.
const Tensor* tensor_in(const Feature& feature) {
  const auto* image = std::get_if<Image>(&feature);
  return image != nullptr ? &image->pixels : std::get_if<Tensor>(&feature);
}

std::map<std::string, float> peaks_of(const Sample& sample) {
  std::map<std::string, float> peaks;
  for (const auto& [name, feature] : sample.inputs) {
    const auto* tensor = std::get_if<Tensor>(&feature);
    if (tensor == nullptr || !is_float(tensor->dtype())) continue;
    const Tensor floats = tensor->as(DType::fp32);
    const kernels::Extremes found =
        kernels::find_extremes(floats.values<float>().data(), floats.count());
    peaks[name] = std::max({-found.min, found.max, 0.0F});
  }
  return peaks;
}

/// Whether it has arrays, and each holds one value many times.
bool is_constant(const Sample& sample) {
  bool has_array = false;
  for (const auto& [name, feature] : sample.inputs) {
    const Tensor* tensor = tensor_in(feature);
    if (tensor == nullptr || tensor->count() < 2) continue;
    const Tensor wide = tensor->as(DType::fp64);
    const std::span<const double> values = wide.values<double>();
    if (std::ranges::adjacent_find(values, std::not_equal_to()) != values.end()) return false;
    has_array = true;
  }
  return has_array;
}

bool are_alike(const Sample& a, const Sample& b) {
  return std::ranges::equal(a.inputs, b.inputs, [](const auto& first, const auto& second) {
    Difference difference;
    difference.add(first.second, second.second);
    return difference.snr() >= kAlikeSnr || difference.agreement() == 1;
  });
}

}  // namespace

void SampleScreen::prepare(const Interface& interface) {
  if (std::exchange(is_prepared_, true)) return;
  if (!interface.states.empty()) wild_ = Wild::keep;
  source_.prepare(interface);
  while (ahead_.size() < kSamplesAhead && !is_exhausted_) {
    std::optional<Sample> sample = source_.next();
    is_exhausted_ = !sample;
    if (sample) ahead_.push_back(owning_copy(std::move(*sample)));
  }
  if (ahead_.size() >= kFewestSamples) estimate_usual_peaks();
}

void SampleScreen::estimate_usual_peaks() {
  std::map<std::string, std::vector<float>> all;
  for (const Sample& sample : ahead_) {
    for (const auto& [name, peak] : peaks_of(sample)) all[name].push_back(peak);
  }
  for (auto& [name, peaks] : all) {
    std::ranges::sort(peaks);
    // The largest two count only if they follow on from the rest.
    float usual = peaks[std::max<size_t>(peaks.size(), 3) - 3];
    for (const float peak : peaks) {
      if (peak <= kWildFactor * usual) usual = std::max(usual, peak);
    }
    usual_[name] = usual;
  }
}

const SampleScreen::Peaks::value_type* SampleScreen::wild_input(const Peaks& peaks) const {
  for (const auto& entry : peaks) {
    // An input that is mostly zeros, as a mask is, has no usual size.
    const auto usual = usual_.find(entry.first);
    if (usual == usual_.end() || usual->second == 0) continue;
    if (entry.second > kWildFactor * usual->second) return &entry;
  }
  return nullptr;
}

void SampleScreen::accept(const Peaks& peaks) {
  for (auto& [name, usual] : usual_) {
    if (usual > 0 && peaks.contains(name)) usual = std::max(usual, peaks.at(name));
  }
  std::erase_if(suspects_, [&](const Suspect& suspect) {
    if (wild_input(suspect.peaks) != nullptr) return false;
    if (suspect.sample) cleared_.push_back(*suspect.sample);
    return true;
  });
}

bool SampleScreen::screen(const Sample& sample) {
  ++read_;
  Peaks peaks = peaks_of(sample);
  const int64_t most = std::max<int64_t>(2, std::max(read_, size().value_or(0)) / kRarity);
  if (wild_input(peaks) == nullptr || std::ssize(suspects_) >= most) {
    accept(peaks);
    return true;
  }
  suspects_.push_back({sample.name, std::move(peaks)});
  if (wild_ == Wild::keep) return true;
  if (suspects_.size() <= kSuspectsKept) suspects_.back().sample = owning_copy(sample);
  return false;
}

void SampleScreen::note_variety(const Sample& sample) {
  ++passed_;
  are_constant_ = are_constant_ && is_constant(sample);
  if (unlike_.size() < kFewestSamples &&
      std::ranges::none_of(unlike_, [&](const Sample& each) { return are_alike(each, sample); })) {
    unlike_.push_back(owning_copy(sample));
  }
}

std::optional<Sample> SampleScreen::next() {
  for (;;) {
    std::optional<Sample> sample;
    const bool is_cleared = !cleared_.empty();
    if (std::deque<Sample>& queue = is_cleared ? cleared_ : ahead_; !queue.empty()) {
      sample = std::move(queue.front());
      queue.pop_front();
    } else if (!is_exhausted_) {
      sample = source_.next();
      is_exhausted_ = !sample;
    }
    if (!sample) return std::nullopt;
    if (!is_cleared && !screen(*sample)) continue;
    note_variety(*sample);
    return sample;
  }
}

std::vector<Sample> SampleScreen::first() const {
  std::vector<Sample> samples(ahead_.begin(), ahead_.end());
  std::erase_if(samples, [&](const Sample& sample) {
    return wild_ == Wild::leave_out && wild_input(peaks_of(sample)) != nullptr;
  });
  return samples;
}

std::vector<std::string> SampleScreen::warnings() const {
  std::vector<std::string> sentences;
  for (const Suspect& suspect : suspects_) {
    if (sentences.size() == kSuspectsNamed) {
      sentences.push_back(fmt::format("{} more are as wild", suspects_.size() - kSuspectsNamed));
      break;
    }
    const auto& [input, peak] = *wild_input(suspect.peaks);
    sentences.push_back(
        fmt::format("in {}, '{}' reaches {:.4g}, and in the other samples {:.4g}; {}", suspect.name,
                    input, peak, usual_.at(input),
                    wild_ == Wild::keep ? "it was used all the same" : "it was left out"));
  }
  return sentences;
}

std::string SampleScreen::shortcoming() const {
  if (passed_ > 0 && are_constant_) return "the samples are constant";
  if (are_all_alike()) return "the samples are all alike";
  if (unlike_.size() >= kFewestSamples) return {};
  return fmt::format("the samples are too few: {} different, where {} are needed", unlike_.size(),
                     kFewestSamples);
}

}  // namespace russet::analysis
