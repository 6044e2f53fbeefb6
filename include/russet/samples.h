#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "russet/description.h"
#include "russet/feature.h"
#include "russet/fields.h"

namespace russet {

/// How an image was fitted to a model.
struct Frame {
  /// The image's own size.
  int64_t width = 0;
  int64_t height = 0;
  /// What the model sees, in the image's pixels: left, top, width and height. Padding lies outside.
  std::array<double, 4> seen = {};
};

/// From the name of an input to that of an output.
using Carried = std::map<std::string, std::string, std::less<>>;

/// One set of inputs.
struct Sample {
  /// What errors call it, such as its file's path.
  std::string name;
  Features inputs;
  /// A stateful model's state is cleared before this sample.
  bool starts_sequence = false;
  /// That of the first image among the inputs.
  std::optional<Frame> frame;
  /// Inputs that take an output of the sample before, unless this one starts a sequence.
  Carried carried;
};

/// A stream of samples, which is read once.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  /// Called before the first sample, so that a source can fit its data to the model.
  virtual void prepare(const Interface& /*interface*/) {}
  /// The number of samples, if it is known after prepare().
  virtual std::optional<int64_t> size() const { return std::nullopt; }
  /// The file or folder that the samples come from, if any, so that no output replaces it.
  virtual std::string path() const { return {}; }
  /// The next sample, or nothing at the end.
  virtual std::optional<Sample> next() = 0;
};

/// How an image of another size is fitted to the model's.
enum class Resize {
  none,     ///< Another size is an error.
  stretch,  ///< Scale each side on its own.
  crop,     ///< Scale to cover, and keep the centre.
  pad,      ///< Scale to fit, and fill the rest with black.
  center,   ///< Keep the centre without scaling.
};
constexpr std::string_view spellings(Resize /*any*/) { return "none|stretch|crop|pad|center"; }

struct ImageOptions {
  Resize resize = Resize::none;
  /// For a model that takes a plain tensor: each channel becomes (pixel / 255 - mean) / std.
  std::optional<std::array<float, 3>> mean;
  std::optional<std::array<float, 3>> std;

  RUSSET_FIELDS(resize, mean, std)
};

/// Streams an .npy or .npz file, a JPEG or PNG image, a WAV or FLAC sound, a folder of them, or a
/// table of CSV, TSV or JSON lines.
std::unique_ptr<SampleSource> open_samples(const std::string& path, const ImageOptions& = {});

struct DataOptions {
  ImageOptions images;
  /// Values that every sample gets. Unless its input takes text, a string holds numbers or the path
  /// of a file.
  Features inputs;
  /// What sound is resampled to, in hertz. 0 leaves it as it is.
  int sample_rate = 0;
  /// The frames from one window of sound to the next. 0 is a window's length.
  int hop = 0;
  /// States that pass from one window to the next, besides those whose names pair up.
  Carried carry;
  /// 0 is all.
  int max_samples = 0;

  RUSSET_FIELDS(images, inputs, sample_rate, hop, carry, max_samples)
};

/// open_samples() with more options. If `path` is empty, `inputs` are all the data.
std::unique_ptr<SampleSource> open_data(const std::string& path, const DataOptions& options);
/// Applies `inputs` and `max_samples` to another source.
std::unique_ptr<SampleSource> complete_samples(std::unique_ptr<SampleSource> source,
                                               const DataOptions& options);

/// Does for a sample what open_samples() does for those that it reads, for use by other sources.
/// It gives a lone value whose name is empty to the model's one input, fits images, and throws
/// if there is a NaN.
void fit_sample(Sample& sample, const Interface& interface, const ImageOptions& options);

}  // namespace russet
