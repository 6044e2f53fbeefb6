#include "tasks/picture_folder.h"

#include <algorithm>

#include "base/fail.h"
#include "base/paths.h"
#include "data/image_file.h"
#include "data/table.h"
#include "russet/internal/text.h"
#include "tasks/pictures.h"

namespace russet::tasks {
namespace {

constexpr std::string_view kIndexName = "index.csv";

std::vector<std::string> names_in_index(const std::string& folder) {
  std::vector<std::string> names = {std::string(kIndexName)};
  const std::string path = fmt::format("{}/{}", folder, kIndexName);
  if (kind_of(folder) != PathKind::folder || kind_of(path) != PathKind::file) return names;
  data::Table index(path, [](const std::string& name) { return name == "picture"; });
  if (index.header() != data::Cells{"picture", "sample"}) return {};
  while (const std::optional<data::Cells> row = index.next()) names.push_back((*row)[0]);
  return names;
}

/// Safe as a file's name, and as a cell.
std::string plain_name(std::string name) {
  constexpr size_t kLongest = 100;
  name.resize(std::min(name.size(), kLongest));
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-';
  };
  std::ranges::replace_if(name, std::not_fn(is_plain), '_');
  return name.starts_with('-') ? "_" + name : name;
}

}  // namespace

PictureFolder::PictureFolder(const std::string& path, bool replace)
    : staged_(path, StagedOutput::Kind::folder,
              replace || (kind_of(path) == PathKind::folder && list_folder(path).empty()),
              names_in_index(path)),
      index_(fmt::format("{}/{}", staged_.path(), kIndexName)) {
  index_.add_text("picture");
  index_.add_text("sample");
  index_.end_row();
}

void PictureFolder::add(const Sample& sample, const Features& outputs, const Meaning* meaning,
                        const Prediction* prediction) {
  const Task task = meaning != nullptr ? meaning->task : Task::none;
  bool draws = false;
  for (const auto& [name, output] : outputs) {
    const bool is_answer = meaning != nullptr && name == meaning->output;
    if (is_answer && task == Task::segmentation) {
      if (!prediction->mask.empty()) write(sample, "", mask_png(*prediction, frame_of(sample)));
    } else if (is_answer && task == Task::detection) {
      const std::optional<TensorView> picture = picture_in(sample);
      if (!picture) continue;
      write(sample, "",
            data::encode_png(with_boxes(to_pixels(*picture), *prediction, meaning->classes)));
    } else if (std::holds_alternative<Image>(output) || (is_answer && task == Task::image)) {
      const std::optional<TensorView> picture = as_picture(output);
      if (picture) write(sample, is_answer ? "" : name, data::encode_png(to_pixels(*picture)));
    } else {
      continue;
    }
    draws = true;
  }
  require_argument(draws,
                   "the model gives no image, mask or boxes to draw; if it does, name its --task");
}

void PictureFolder::write(const Sample& sample, const std::string& what, const std::string& png) {
  const std::string file = name_of(sample.name);
  std::string name = plain_name(std::string(data::without_extension(file)));
  if (const size_t bracket = file.rfind('['); file.ends_with(']') && bracket != std::string::npos) {
    name = plain_name(std::string(data::without_extension(file.substr(0, bracket))) + "-" +
                      file.substr(bracket + 1, file.size() - bracket - 2));
  }
  if (!what.empty()) name += "." + plain_name(what);
  const int uses = ++uses_of_name_[data::lower_case(name)];
  name += uses > 1 ? fmt::format("~{}.png", uses) : ".png";
  write_file(staged_.path() + "/" + name, png);
  index_.add_text(name);
  index_.add_text(printable(sample.name));
  index_.end_row();
}

void PictureFolder::publish() {
  index_.close();
  staged_.publish();
}

}  // namespace russet::tasks
