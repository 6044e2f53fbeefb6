#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "base/suggest.h"
#include "data/inputs.h"
#include "data/sound_file.h"
#include "data/sources.h"
#include "data/text_file.h"

namespace russet::data {
namespace {

/// What is left of a name without the words that tell a state's way in from its way out.
std::string state_stem(const std::string& name) {
  const std::string key = folded(name);
  std::string_view stem = key;
  for (const std::string_view prefix :
       {"new_", "next_", "updated_", "output_", "out_", "input_", "in_", "prev_"}) {
    if (stem.starts_with(prefix)) return std::string(stem.substr(prefix.size()));
  }
  // coremltools puts the last of these on a reserved word, such as `state`.
  for (const std::string_view suffix :
       {"_new", "_next", "_output", "_out", "_input", "_in", "_workaround"}) {
    if (stem.ends_with(suffix)) return std::string(stem.substr(0, stem.size() - suffix.size()));
  }
  // Silero's own exports have `state` and `stateN`, and PyTorch's manual `h0` and `hn`.
  if (stem.size() > 1 &&
      (name.ends_with('N') || stem == "hn" || stem == "cn" || stem == "h0" || stem == "c0")) {
    stem.remove_suffix(1);
  }
  return std::string(stem);
}

const FeatureDescription& named(const std::vector<FeatureDescription>& features,
                                const std::string& name, std::string_view role) {
  const auto found = std::ranges::find(features, name, &FeatureDescription::name);
  if (found != features.end()) return *found;
  std::vector<std::string_view> names;
  names.reserve(features.size());
  for (const FeatureDescription& feature : features) names.emplace_back(feature.name);
  fail(ErrorCode::bad_argument, "the model has no {} '{}'; {}", role, name, suggest(name, names));
}

/// Where a window's frames and channels lie in the input.
struct WindowShape {
  Shape shape;
  int time_axis = 0;
  int64_t channels = 1;
  bool has_channels_last = false;

  int64_t length() const { return shape[time_axis]; }
};

/// The length that the input allows which holds `frames`, or else the longest.
int64_t length_for(const FeatureDescription& input, int axis, int64_t frames) {
  if (axis < std::ssize(input.size_ranges)) {
    const auto [least, most] = input.size_ranges[axis];
    return std::max(least, most == SizeRange::kUnbounded ? frames : std::min(frames, most));
  }
  std::vector<int64_t> lengths = {input.shape[axis]};
  for (const Shape& shape : input.enumerated_shapes) {
    if (shape.rank() == input.shape.rank()) lengths.push_back(shape[axis]);
  }
  std::ranges::sort(lengths);
  return *std::lower_bound(lengths.begin(), lengths.end() - 1, frames);
}

WindowShape window_for(const FeatureDescription& input, const SoundFile& sound) {
  WindowShape window{input.shape};
  int64_t longest = 0;
  for (int axis = 0; axis < input.shape.rank(); ++axis) {
    const int64_t reach = length_for(input, axis, INT32_MAX);
    if (reach >= longest) std::tie(longest, window.time_axis) = std::pair(reach, axis);
  }
  if (longest > 0) {
    window.channels = input.shape.slice(0, window.time_axis).count() *
                      input.shape.slice(window.time_axis + 1).count();
  }
  const bool fits =
      window.channels == 1 || window.channels == 2 || window.channels == sound.channels();
  if (input.kind != FeatureKind::array || longest < 2 || !fits || !is_float(input.dtype)) {
    fail(ErrorCode::bad_data,
         "sound cannot fill the input '{}', which is {} {}; if it takes features such as a "
         "spectrogram, give those as .npy",
         input.name, input.dtype, input.shape);
  }
  window.shape[window.time_axis] = length_for(input, window.time_axis, sound.frames());
  window.has_channels_last = input.shape.slice(window.time_axis + 1).count() > 1;
  return window;
}

/// Cuts one sound into windows. The last is filled up with silence.
class Windows {
 public:
  Windows(const std::string& path, const FeatureDescription& input, const DataOptions& options)
      : sound_(path, options.sample_rate),
        window_(at_place({.file = path}, [&] { return window_for(input, sound_); })),
        hop_(options.hop > 0 ? options.hop : window_.length()) {
    require_argument(options.hop <= window_.length() || !is_fixed(input, window_.time_axis),
                     "a hop of {} would skip sound between windows of {}", hop_, window_.length());
    hop_ = std::min(hop_, window_.length());
  }

  int rate() const { return sound_.rate(); }
  int64_t taken() const { return taken_; }
  int64_t count() const {
    return 1 + (std::max<int64_t>(sound_.frames() - window_.length(), 0) + hop_ - 1) / hop_;
  }

  Tensor take() {
    const int64_t given = sound_.channels();
    if (taken_ == 0) frames_ = Tensor(DType::fp32, {window_.length(), given});
    const std::span<float> frames = frames_.mutable_values<float>();
    const int64_t fresh = (taken_++ == 0 ? window_.length() : hop_) * given;
    std::shift_left(frames.begin(), frames.end(), fresh);
    sound_.read(frames.last(fresh));

    Tensor window(DType::fp32, window_.shape);
    const std::span<float> out = window.mutable_values<float>();
    for (int64_t t = 0; t < window_.length(); ++t) {
      const std::span<const float> frame = frames.subspan(t * given, given);
      const float mix = std::accumulate(frame.begin(), frame.end(), 0.0F) / float(given);
      for (int64_t c = 0; c < window_.channels; ++c) {
        out[window_.has_channels_last ? t * window_.channels + c : c * window_.length() + t] =
            given == window_.channels ? frame[c] : mix;
      }
    }
    return window;
  }

 private:
  SoundFile sound_;
  WindowShape window_;
  int64_t hop_;
  int64_t taken_ = 0;
  /// The latest window, as the file has it.
  Tensor frames_;
};

class SoundSource : public SampleSource {
 public:
  SoundSource(std::string path, std::vector<ListedFile> files, std::string input,
              DataOptions options)
      : path_(std::move(path)),
        files_(std::move(files)),
        input_name_(std::move(input)),
        options_(std::move(options)) {}

  void prepare(const Interface& interface) override {
    find_carried(interface);
    find_input(interface);
    size_ = 0;
    int first_rate = 0;
    for (const ListedFile& file : files_) {
      const Windows windows(file.path, input_, options_);
      *size_ += windows.count();
      if (first_rate == 0) first_rate = windows.rate();
      if (windows.rate() == first_rate) continue;
      throw Error(ErrorCode::bad_data,
                  fmt::format("this is at {} Hz and {} at {} Hz; give the model's --sample-rate",
                              windows.rate(), files_[0].path, first_rate),
                  {.file = file.path});
    }
  }

  std::optional<int64_t> size() const override { return size_; }
  std::string path() const override { return path_; }

  std::optional<Sample> next() override {
    if (!size_) fail(ErrorCode::bad_argument, "samples need prepare() before next()");
    if (!windows_ || windows_->taken() == windows_->count()) {
      windows_.reset();
      if (next_file_ == files_.size()) return std::nullopt;
      windows_.emplace(files_[next_file_++].path, input_, options_);
    }
    Sample sample = blank_;
    sample.name = files_[next_file_ - 1].path;
    if (windows_->count() > 1) sample.name += fmt::format("[{}]", windows_->taken());
    sample.starts_sequence = windows_->taken() == 0;
    sample.inputs.emplace(input_.name, windows_->take());
    return sample;
  }

 private:
  void find_carried(const Interface& interface) {
    blank_.carried = options_.carry;
    for (const FeatureDescription& input : interface.inputs) {
      if (input.name == input_name_) continue;
      for (const FeatureDescription& output : interface.outputs) {
        const bool fits = output.shape.rank() == 0 || output.shape.count() == input.shape.count();
        if (fits && state_stem(input.name) == state_stem(output.name)) {
          blank_.carried.try_emplace(input.name, output.name);
        }
      }
    }
    // A model that turns sound into sound names that like a state.
    if (!interface.inputs.empty() && blank_.carried.size() == interface.inputs.size()) {
      blank_.carried.erase(interface.inputs[0].name);
    }
    for (const auto& [input, output] : blank_.carried) {
      named(interface.outputs, output, "output");
      blank_.inputs[input] = Tensor(DType::fp32, named(interface.inputs, input, "input").shape);
    }
  }

  void find_input(Interface interface) {
    std::erase_if(interface.inputs, [&](auto& it) { return blank_.carried.contains(it.name); });
    const FeatureDescription* input = input_name_.empty()
                                          ? data::find_input({}, interface)
                                          : &named(interface.inputs, input_name_, "input");
    if (input == nullptr) {
      fail(ErrorCode::bad_data,
           "sound fills one input, and the model has {} to fill; give the others with --input, or "
           "feed outputs back to them with --carry",
           interface.inputs.size());
    }
    input_ = *input;
  }

  std::string path_;
  std::vector<ListedFile> files_;
  std::string input_name_;
  DataOptions options_;
  FeatureDescription input_;
  /// What every sample has.
  Sample blank_;
  std::optional<int64_t> size_;
  size_t next_file_ = 0;
  std::optional<Windows> windows_;
};

}  // namespace

std::unique_ptr<SampleSource> open_sounds(const std::string& path, std::vector<ListedFile> files,
                                          const std::string& input, const DataOptions& options) {
  return std::make_unique<SoundSource>(path, std::move(files), input, options);
}

}  // namespace russet::data
