#include "data/sound_file.h"

#include <samplerate.h>
#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <vector>

#include "base/fail.h"
#include "base/fork_safe_mutex.h"
#include "base/limits.h"
#include "base/stream.h"
#include "data/text_file.h"

namespace russet::data {

bool is_sound_name(std::string_view path) {
  const std::string extension = extension_of(path);
  return extension == "wav" || extension == "wave" || extension == "flac";
}

struct SoundFile::Impl {
  static constexpr int64_t kFramesInBlock = 4096;

  Impl(const std::string& name, int wanted_rate) : path(name) {
    open();
    rate = wanted_rate > 0 ? wanted_rate : info.samplerate;
    ratio = static_cast<double>(rate) / info.samplerate;
    check_limit(Limit::sound_frames, info.frames, "frames are in the sound");
    if (info.frames <= 0) fail(ErrorCode::bad_data, "the sound is empty");
    if (src_is_valid_ratio(ratio) == 0) {
      fail(ErrorCode::bad_data, "{} Hz cannot be resampled to {} Hz", info.samplerate, rate);
    }
    frames =
        static_cast<int64_t>(std::ceil(static_cast<double>(info.frames) * rate / info.samplerate));
    check_limit(Limit::sound_frames, frames, "frames are in the resampled sound");
  }

  void open() {
    // Left to itself, libsndfile would also try each of its many other decoders.
    const std::unique_ptr<Stream> stream = open_stream(path);
    const std::string start = stream->read_text(std::min<int64_t>(4, stream->remaining()));
    if (start != "RIFF" && start != "RIFX" && start != "RF64" && start != "fLaC" &&
        !start.starts_with("ID3")) {
      fail(ErrorCode::bad_data, "this is not a WAV or FLAC file; convert or remove it");
    }
    // libsndfile keeps the cause of a failure to open in one global.
    static ForkSafeMutex mutex;
    const std::lock_guard lock(mutex);
    file.reset(sf_open(path.c_str(), SFM_READ, &info));
    if (!file) fail(ErrorCode::bad_data, "cannot decode the sound ({})", sf_strerror(nullptr));
  }

  /// At the file's own rate. Returns the number of frames.
  int64_t decode(std::span<float> room) {
    const int64_t wanted =
        std::min<int64_t>(std::ssize(room) / info.channels, info.frames - decoded);
    const int64_t count = sf_readf_float(file.get(), room.data(), wanted);
    decoded += count;
    if (count < wanted) {
      fail(ErrorCode::bad_data, "the sound ends after {} of its {} frames", decoded, info.frames);
    }
    const auto values = room.first(count * info.channels);
    if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) {
      fail(ErrorCode::bad_data, "the sound holds NaN or infinity");
    }
    return count;
  }

  int64_t resample(std::span<float> room) {
    int error = 0;
    if (!resampler) resampler.reset(src_new(SRC_SINC_MEDIUM_QUALITY, info.channels, &error));
    int64_t done = 0;
    for (const int64_t wanted = std::ssize(room) / info.channels; done < wanted && error == 0;) {
      if (waiting.empty()) {
        block.resize(kFramesInBlock * info.channels);
        waiting = std::span(block).first(decode(block) * info.channels);
      }
      SRC_DATA step = {.data_in = waiting.data(),
                       .data_out = room.data() + done * info.channels,
                       .input_frames = std::ssize(waiting) / info.channels,
                       .output_frames = wanted - done,
                       .end_of_input = decoded == info.frames ? 1 : 0,
                       .src_ratio = ratio};
      error = src_process(resampler.get(), &step);
      waiting = waiting.subspan(step.input_frames_used * info.channels);
      done += step.output_frames_gen;
      if (step.output_frames_gen == 0 && step.input_frames_used == 0) break;
    }
    if (error != 0) fail(ErrorCode::bad_data, "cannot resample: {}", src_strerror(error));
    return done;
  }

  std::string path;
  SF_INFO info = {};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file{nullptr, sf_close};
  std::unique_ptr<SRC_STATE, SRC_STATE* (*)(SRC_STATE*)> resampler{nullptr, src_delete};
  int rate = 0;
  double ratio = 1;
  int64_t frames = 0;
  int64_t decoded = 0;
  std::vector<float> block;
  /// The part of `block` that the resampler has yet to take.
  std::span<float> waiting;
};

SoundFile::SoundFile(const std::string& path, int rate)
    : impl_(at_place({.file = path}, [&] { return std::make_unique<Impl>(path, rate); })) {}
SoundFile::~SoundFile() = default;

int SoundFile::rate() const { return impl_->rate; }
int SoundFile::channels() const { return impl_->info.channels; }
int64_t SoundFile::frames() const { return impl_->frames; }

void SoundFile::read(std::span<float> frames) {
  const int64_t count = at_place({.file = impl_->path}, [&] {
    return impl_->ratio == 1 ? impl_->decode(frames) : impl_->resample(frames);
  });
  std::ranges::fill(frames.subspan(count * channels()), 0.0F);
}

}  // namespace russet::data
