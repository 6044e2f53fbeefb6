#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.h"
#include "base/suggest.h"
#include "data/array_reader.h"
#include "data/labels/labels.h"
#include "data/table.h"

namespace russet::data {
namespace {

/// The likeliest come first.
constexpr std::string_view kFileColumns[] = {
    "file",       "filename", "file_name", "path",       "filepath",   "file_path",
    "image_path", "image",    "img",       "image_name", "image_file", "fname",
    "sample",     "audio",    "photo",     "image_id",   "name",       "id"};
constexpr std::string_view kLabelColumns[] = {
    "label",     "labels",     "label_id", "label_name", "class", "class_index",  "class_id",
    "class_idx", "class_name", "category", "target",     "truth", "ground_truth", "y"};

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

LabelList labels_in_array(const std::string& path) {
  const Tensor array = at_place({.file = path}, [&] {
    return ArrayReader([&] { return open_stream(path); }).read_whole().as(DType::fp64);
  });
  LabelList list;
  const int64_t count = array.shape().rank() > 0 ? array.shape()[0] : 1;
  for (int64_t i = 0; i < count && array.count() > 0; ++i) {
    const auto row =
        array.values<double>().subspan(i * (array.count() / count), array.count() / count);
    list.index.add_in_order(fmt::format("{}[{}]", path, i));
    list.labels.push_back(fmt::format("{}", fmt::join(row, " ")));
  }
  return list;
}

struct Columns {
  std::optional<size_t> file;
  size_t label = 0;
};

Columns find_columns(const Table& table, const LabelColumns& wanted,
                     FunctionRef<bool(const std::string&)> is_label) {
  const Cells& header = table.header();
  const std::vector<std::string_view> names(header.begin(), header.end());
  if (header.empty() && wanted.chosen.empty() && !wanted.is_data && table.width() <= 2) {
    return table.width() == 2 ? Columns{0, 1} : Columns{};
  }
  Cells keys(header.size());
  std::ranges::transform(header, keys.begin(), folded);
  std::vector<size_t> labels;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (is_label(keys[i])) labels.push_back(i);
  }
  Columns columns;
  for (const std::string_view name : kFileColumns) {
    const auto found = std::ranges::find(keys, name);
    if (wanted.is_data || found == keys.end() || is_label(*found)) continue;
    columns.file = found - keys.begin();
    break;
  }
  if (header.size() == 2 && !wanted.is_data) {
    if (labels.empty() && columns.file && wanted.chosen.empty()) labels = {1 - *columns.file};
    if (labels.size() == 1 && !keys[1 - labels[0]].empty()) columns.file = 1 - labels[0];
  }
  if (labels.size() > 1) {
    fail(ErrorCode::bad_data, "both {} and {} could hold the labels; choose with --label-column",
         excerpt(header[labels[0]]), excerpt(header[labels[1]]));
  }
  if (labels.empty() && !wanted.chosen.empty()) {
    fail(ErrorCode::bad_data, "there is no column '{}'{}", wanted.chosen,
         names.empty() ? "" : "; " + suggest(wanted.chosen, names));
  }
  if (labels.empty()) {
    fail(ErrorCode::bad_data,
         "no column is called 'label' or the like; name the one with --label-column");
  }
  if (!columns.file && !wanted.is_data && header.size() > 2) {
    fail(ErrorCode::bad_data, "no column is called 'file' or the like, to name the samples");
  }
  columns.label = labels[0];
  return columns;
}

}  // namespace

LabelList read_label_list(const std::string& path, const LabelColumns& wanted) {
  if (extension_of(path) == "npy") return labels_in_array(path);
  const auto is_label = [&](const std::string& name) {
    if (!wanted.chosen.empty()) return name == folded(wanted.chosen);
    return is_among(kLabelColumns, name) || std::ranges::any_of(wanted.outputs, [&](auto& output) {
             return folded(output) == name;
           });
  };
  Table table(path,
              [&](const auto& name) { return is_label(name) || is_among(kFileColumns, name); });
  const Columns columns =
      at_place({.file = path}, [&] { return find_columns(table, wanted, is_label); });

  LabelList list{.notation = {.has_decimal_commas = table.has_decimal_commas()}};
  while (const std::optional<Cells> row = table.next()) {
    const std::string& label = (*row)[columns.label];
    const std::string name = columns.file ? (*row)[*columns.file] : "";
    const size_t entry = columns.file ? list.index.add(name.empty() ? table.place() : name)
                                      : list.index.add_in_order(table.place());
    if (entry == list.labels.size()) list.labels.push_back(label);
    if (list.labels[entry] == label) continue;
    throw Error(ErrorCode::bad_data,
                fmt::format("{} is labelled {} here, and {} above", excerpt(name), excerpt(label),
                            excerpt(list.labels[entry])),
                {.file = table.place()});
  }
  return list;
}

std::vector<std::string> read_class_names(const std::string& path) {
  const TextFile file(path);
  std::vector<std::string> names;
  for (std::string_view rest = file.text(); !rest.empty();) {
    const std::string_view name = trimmed(take_line(rest));
    if (!name.empty()) names.emplace_back(name);
  }
  if (names.empty()) throw Error(ErrorCode::bad_data, "the file names no class", {.file = path});
  return names;
}

}  // namespace russet::data
