#include "data/result_file.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/convert.h"
#include "base/fail.h"
#include "data/npy.h"

namespace russet::data {
namespace {

/// What is malformed becomes U+FFFD.
std::u32string to_utf32(std::string_view text) {
  std::u32string result;
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    const int length = std::countl_one(lead);
    char32_t code = lead & (0x7FU >> length);
    int taken = 1;
    for (; taken < length && at < text.size() && (text[at] & 0xC0) == 0x80; ++taken) {
      code = code << 6U | (text[at++] & 0x3FU);
    }
    const bool valid = length == 0 || (length > 1 && taken == length && code <= 0x10FFFF);
    result += valid ? code : U'\uFFFD';
  }
  return result;
}

ZipContent in_memory(const std::string& name, std::string npy) {
  const int64_t size = std::ssize(npy);
  return {name + ".npy", size, [npy = std::move(npy)](int64_t offset, std::span<std::byte> buffer) {
            std::memcpy(buffer.data(), npy.data() + offset, buffer.size());
          }};
}

std::string to_npy(const std::vector<int64_t>& numbers, const Shape& shape) {
  return make_npy_header(npy_type(DType::int64), shape)
      .append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(int64_t));
}

std::string to_npy(const std::vector<std::string>& texts, const Shape& shape) {
  size_t width = 1;
  for (const std::string& text : texts) width = std::max(width, to_utf32(text).size());
  std::string npy = make_npy_header(fmt::format("<U{}", width), shape);
  for (const std::string& text : texts) {
    std::u32string padded = to_utf32(text);
    padded.resize(width);
    npy.append(reinterpret_cast<const char*>(padded.data()), width * sizeof(char32_t));
  }
  return npy;
}

}  // namespace

Tensor to_tensor(const Feature& feature) {
  if (const auto* image = std::get_if<Image>(&feature)) return image->pixels;
  if (const auto* integer = std::get_if<int64_t>(&feature)) return Tensor::of({}, {*integer});
  if (const auto* real = std::get_if<double>(&feature)) return Tensor::of({}, {*real});
  if (const auto* scores = std::get_if<Scores>(&feature)) {
    return Tensor::of<double>({std::ssize(scores->values)}, scores->values);
  }
  return std::get<Tensor>(feature);
}

ResultFile::ResultFile(const std::string& path, bool replace)
    : path_(path),
      staged_(path, StagedOutput::Kind::file, replace),
      spool_(open_file(staged_.path(), "w+be")) {
  if (unlink(staged_.path().c_str()) != 0) fail_errno("write", path_);
}

void ResultFile::add(const Features& outputs) {
  for (const auto& [name, output] : outputs) {
    if (const auto* text = std::get_if<std::string>(&output)) {
      texts_[name].push_back(*text);
      continue;
    }
    if (const auto* scores = std::get_if<Scores>(&output)) classes_.try_emplace(name, *scores);
    append(name, to_tensor(output));
  }
  ++samples_;
}

void ResultFile::append(const std::string& name, const Tensor& tensor) {
  Column& column = columns_[name];
  column.dtype = tensor.dtype();
  Run* last = column.runs.empty() ? nullptr : &column.runs.back();
  if (last != nullptr && last->count == 1) last->stride = spooled_ - last->start;
  if (last != nullptr && last->shape == tensor.shape() &&
      spooled_ == last->start + last->count * last->stride) {
    ++last->count;
  } else {
    column.runs.push_back({tensor.shape(), samples_, spooled_});
  }
  const std::span<const std::byte> bytes = tensor.bytes();
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, spool_.get()) != 1)
    fail_errno("write", path_);
  spooled_ += std::ssize(bytes);
}

void ResultFile::read_runs(std::span<const Run> runs, int64_t size, int64_t offset,
                           std::span<std::byte> buffer) const {
  while (!buffer.empty()) {
    const int64_t sample = runs[0].first + offset / size;
    const Run& run = std::partition_point(
        runs.begin(), runs.end(), [&](const Run& each) { return each.first <= sample; })[-1];
    const int64_t adjacent = run.stride == size ? run.first + run.count - sample : 1;
    const int64_t length = std::min<int64_t>(std::ssize(buffer), adjacent * size - offset % size);
    const int64_t position = run.start + (sample - run.first) * run.stride + offset % size;
    if (pread(fileno(spool_.get()), buffer.data(), length, position) != length)
      fail_errno("write", path_);
    offset += length;
    buffer = buffer.subspan(length);
  }
}

Shape ResultFile::stacked(Shape shape) const {
  if (samples_ != 1) shape.insert(0, samples_);
  return shape;
}

void ResultFile::add_contents(const std::string& name, const Column& column,
                              FunctionRef<void()> poll, std::vector<ZipContent>& contents) const {
  const auto add_array = [&](const std::string& key, const Shape& shape, std::span<const Run> runs,
                             int64_t skipped) {
    const std::string header = make_npy_header(npy_type(column.dtype), shape);
    const int64_t size = byte_size(column.dtype, runs[0].shape.count());
    const auto read = [=, this](int64_t at, std::span<std::byte> buffer) {
      poll();
      for (; at < std::ssize(header) && !buffer.empty(); buffer = buffer.subspan(1)) {
        buffer[0] = static_cast<std::byte>(header[at++]);
      }
      read_runs(runs, size, skipped * size + at - std::ssize(header), buffer);
    };
    contents.push_back(
        {key + ".npy", std::ssize(header) + byte_size(column.dtype, shape.count()), read});
  };

  const Shape& shape = column.runs[0].shape;
  if (std::all_of(column.runs.begin(), column.runs.end(),
                  [&](const Run& run) { return run.shape == shape; })) {
    return add_array(name, stacked(shape), column.runs, 0);
  }
  for (const Run& run : column.runs) {
    for (int64_t i = 0; i < run.count; ++i)
      add_array(fmt::format("{}/{}", name, run.first + i), run.shape, {&run, 1}, i);
  }
}

void ResultFile::publish(FunctionRef<void()> poll) {
  if (std::fflush(spool_.get()) != 0) fail_errno("write", path_);
  std::vector<ZipContent> contents;
  for (const auto& [name, column] : columns_) add_contents(name, column, poll, contents);
  for (const auto& [name, texts] : texts_) {
    contents.push_back(in_memory(name, to_npy(texts, stacked({}))));
  }
  for (const auto& [name, scores] : classes_) {
    const auto encode = [](const auto& labels) { return to_npy(labels, {std::ssize(labels)}); };
    contents.push_back(in_memory(name + "/labels", std::visit(encode, scores.labels)));
  }
  at_place({.file = path_}, [&] { write_zip(staged_.path(), contents); });
  staged_.publish();
}

}  // namespace russet::data
