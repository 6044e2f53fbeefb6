#include "data/sample_file.h"

#include <algorithm>

#include "base/fail.h"
#include "base/zip.h"
#include "data/image_file.h"
#include "data/inputs.h"

namespace russet::data {
namespace {

constexpr int64_t kMagicSize = 32;
constexpr std::string_view kNpySuffix = ".npy";

[[noreturn]] void refuse_format(std::string_view start) {
  if (start.empty()) fail(ErrorCode::bad_data, "the file is empty; replace or remove it");
  if (start.starts_with("version https://git-lfs")) {
    fail(ErrorCode::bad_data, "this is a Git LFS pointer, not the data; run `git lfs pull`");
  }
  if (start.starts_with('\x80')) {
    fail(ErrorCode::bad_data, "pickles are not safe to load; save the arrays with numpy.savez");
  }
  fail(ErrorCode::bad_data,
       "this is not an .npy, .npz, JPEG or PNG file, nor named as a sound or a table is; convert "
       "or remove it");
}

}  // namespace

SampleFile::SampleFile(std::string path, const Interface& interface) : path_(std::move(path)) {
  at_place({.file = path_}, [&] {
    const std::unique_ptr<Stream> stream = open_stream(path_);
    const std::string start = stream->read_text(std::min(kMagicSize, stream->remaining()));
    if (start.starts_with(kJpegMagic)) {
      decode_ = decode_jpeg;
    } else if (start.starts_with(kPngMagic)) {
      decode_ = decode_png;
    } else if (start.starts_with(kNpyMagic)) {
      arrays_.emplace("", ArrayReader([file = path_] { return open_stream(file); }));
    } else if (start.starts_with(kZipMagic)) {
      open_archive();
    } else {
      refuse_format(start);
    }
    count_samples(interface);
  });
}

void SampleFile::open_archive() {
  for (const ZipEntry& entry : read_zip(path_, ErrorCode::bad_data)) {
    if (!entry.name.ends_with(kNpySuffix)) {
      fail(ErrorCode::bad_data,
           "the archive holds '{}', which is no array; write it with numpy.savez", entry.name);
    }
    const std::string key = entry.name.substr(0, entry.name.size() - kNpySuffix.size());
    const bool is_new = at_place({.file = fmt::format("{}: array '{}'", path_, key)}, [&] {
      return arrays_.emplace(key, ArrayReader(entry.open)).second;
    });
    if (!is_new) fail(ErrorCode::bad_data, "the archive has two arrays called '{}'", key);
  }
}

void SampleFile::count_samples(const Interface& interface) {
  const auto stack = std::find_if(arrays_.begin(), arrays_.end(), [&](const auto& array) {
    const FeatureDescription* input = find_input(array.first, interface);
    // A misspelt name is reported sooner if the file is not read whole first.
    if (input == nullptr && arrays_.size() == 1) input = find_input({}, interface);
    return input != nullptr && is_stack(array.second.shape(), *input);
  });
  if (stack == arrays_.end()) return;
  is_stack_ = true;
  const Shape& shape = stack->second.shape();
  size_ = shape[0];
  if (shape.count() == 0) fail(ErrorCode::bad_data, "the stack of shape {} is empty", shape);
  for (const auto& [key, array] : arrays_) {
    if (array.shape().rank() == 0 || array.shape()[0] != size_) {
      fail(ErrorCode::bad_data,
           "'{}' is a stack of {} samples, but '{}' has the shape {}; stack every array alike",
           stack->first, size_, key, array.shape());
    }
  }
}

Features SampleFile::read_values() {
  Features values;
  if (decode_ != nullptr) {
    const std::unique_ptr<Stream> stream = open_stream(path_);
    values.emplace("", Image{decode_(stream->read_text(stream->remaining()))});
  }
  for (auto& [key, array] : arrays_) {
    values.emplace(key, is_stack_ ? array.read_slice() : array.read_whole());
  }
  return values;
}

Sample SampleFile::read() {
  Sample sample{size_ > 1 ? fmt::format("{}[{}]", path_, next_) : path_};
  ++next_;
  sample.inputs = at_place({.file = sample.name}, [&] { return read_values(); });
  return sample;
}

}  // namespace russet::data
