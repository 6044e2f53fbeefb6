#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace russet::data {

/// Whether the name ends as that of a WAV or FLAC file does.
bool is_sound_name(std::string_view path);

/// Streams a WAV or FLAC file, as floats from -1 to 1.
class SoundFile {
 public:
  /// With a `rate` of 0 the sound keeps its own.
  SoundFile(const std::string& path, int rate);
  ~SoundFile();

  int rate() const;
  int channels() const;
  /// At rate().
  int64_t frames() const;

  /// Fills `frames` with the next ones, channels interleaved, and with zeros past the end.
  void read(std::span<float> frames);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace russet::data
