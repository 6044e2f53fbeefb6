// Labels that come as one file for each image.

#include <algorithm>

#include "base/fail.h"
#include "base/paths.h"
#include "data/folder.h"
#include "data/image_file.h"
#include "data/labels/labels.h"
#include "data/text_file.h"

namespace russet::data {
namespace {

/// Indexes each file by its path below the folder, less the extension.
std::vector<std::string> index_files(const std::string& folder, std::string_view extension,
                                     LabelIndex& index) {
  const auto is_wanted = [&](const std::string& name) {
    return extension_of(name) == extension && lower_case(name) != "classes.txt";
  };
  std::vector<std::string> paths;
  for (ListedFile& file : list_files(folder, is_wanted)) {
    const std::string_view below = without_extension(file.path).substr(folder.size());
    if (index.add(std::string(below.substr(below.starts_with('/') ? 1 : 0))) != paths.size()) {
      throw Error(ErrorCode::bad_data, "another file's name differs from this only in letter case",
                  {.file = file.path});
    }
    paths.push_back(std::move(file.path));
  }
  if (!paths.empty()) return paths;
  throw Error(ErrorCode::bad_data, fmt::format("the folder holds no .{} file", extension),
              {.file = folder});
}

/// A class and then a box's centre and size, or the corners of an outline.
LabelledBox box_in_line(std::string_view line) {
  constexpr std::string_view kBetween = " \t,;";
  std::vector<double> numbers;
  for (size_t at = 0; at != std::string_view::npos; at = line.find_first_not_of(kBetween, at)) {
    const std::string_view word = line.substr(at, line.find_first_of(kBetween, at) - at);
    numbers.push_back(read_number(word, {}));
    at += word.size();
  }
  // Exporters let boxes overhang the image a little.
  const auto is_fraction = [](double x) { return x >= -0.5 && x <= 1.5; };
  const auto category = parse_integer(line.substr(0, line.find_first_of(kBetween)));
  if (!category || numbers.size() < 5 || numbers.size() % 2 == 0 ||
      !std::all_of(numbers.begin() + 1, numbers.end(), is_fraction)) {
    fail(ErrorCode::bad_data,
         "{} is not a class's number and then a centre, a width and a height from 0 to 1",
         excerpt(line));
  }
  if (numbers.size() == 5) {
    const double width = std::abs(numbers[3]);
    const double height = std::abs(numbers[4]);
    return {*category, {numbers[1] - width / 2, numbers[2] - height / 2, width, height}};
  }
  std::array<double, 2> least = {numbers[1], numbers[2]};
  std::array<double, 2> most = least;
  for (size_t i = 1; i < numbers.size(); ++i) {
    least[(i - 1) % 2] = std::min(least[(i - 1) % 2], numbers[i]);
    most[(i - 1) % 2] = std::max(most[(i - 1) % 2], numbers[i]);
  }
  return {*category, {least[0], least[1], most[0] - least[0], most[1] - least[1]}};
}

}  // namespace

BoxLabels read_yolo(const std::string& folder) {
  BoxLabels labels{.is_yolo = true};
  for (const std::string& path : index_files(folder, "txt", labels.index)) {
    const TextFile file(path);
    std::vector<LabelledBox>& boxes = labels.boxes.emplace_back();
    int64_t number = 0;
    for (std::string_view rest = file.text(); !rest.empty();) {
      const std::string_view line = trimmed(take_line(rest));
      ++number;
      if (line.empty() || line.starts_with('#')) continue;
      boxes.push_back(at_place({.file = fmt::format("{}:{}", path, number)},
                               [&] { return box_in_line(line); }));
    }
  }
  return labels;
}

MaskLabels list_masks(const std::string& folder) {
  MaskLabels labels;
  labels.paths = index_files(folder, "png", labels.index);
  return labels;
}

Tensor read_mask(const std::string& path) {
  const MappedFile file(path);
  return at_place({.file = path}, [&] {
    const Tensor pixels = decode_png_indices(file.text());
    const std::span<const uint8_t> values = pixels.values<uint8_t>();
    const int64_t channels = pixels.shape()[2];
    Tensor mask(DType::uint8, pixels.shape().slice(0, 2));
    for (int64_t i = 0; i < mask.count(); ++i) {
      const std::span<const uint8_t> pixel = values.subspan(i * channels, channels);
      if (std::ranges::count(pixel, pixel[0]) != channels) {
        fail(ErrorCode::bad_data,
             "a mask must hold classes' numbers, as greys or as indices into "
             "a palette, but this has colours");
      }
      mask.mutable_values<uint8_t>()[i] = pixel[0];
    }
    return mask;
  });
}

}  // namespace russet::data
