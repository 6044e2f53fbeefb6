#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "russet/description.h"
#include "russet/feature.h"
#include "russet/fields.h"

namespace russet {

/// One set of inputs.
struct Sample {
  /// What errors call it, such as its file's path.
  std::string name;
  Features inputs;
  /// A stateful model's state is cleared before this sample.
  bool starts_sequence = false;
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

/// Streams an .npy or .npz file, a JPEG or PNG image, or a folder of them.
std::unique_ptr<SampleSource> open_samples(const std::string& path, const ImageOptions& = {});

/// Does for a sample what open_samples() does for those that it reads, for use by other sources.
/// It gives a lone value whose name is empty to the model's one input, fits images, and throws
/// if there is a NaN.
void fit_sample(Sample& sample, const Interface& interface, const ImageOptions& options);

}  // namespace russet
