#include "data/json_text.h"
#include "data/labels/labels.h"
#include "data/text_file.h"

namespace russet::data {
namespace {

using nlohmann::json;

/// Takes each item as it is parsed, so that the outlines, which are most of a file, are never held.
class CocoReader {
 public:
  bool keep(int depth, json::parse_event_t event, const json& value) {
    if (event == json::parse_event_t::key) {
      if (depth == 1) section_ = value.get<std::string>();
      return depth != 3 || value != "segmentation";
    }
    if (event == json::parse_event_t::array_start && depth == 0) {
      fail(ErrorCode::bad_data,
           "this is a list, as of COCO results; labels need 'images' and "
           "'annotations'");
    }
    if (event != json::parse_event_t::object_end || depth != 2) return true;
    if (section_ == "images") add_image(value);
    if (section_ == "annotations") add_annotation(value);
    if (section_ == "categories") labels_.categories[id_in(value, "id")] = text_in(value, "name");
    return false;
  }

  BoxLabels finish() && {
    if (labels_.categories.empty() || entries_.empty()) {
      fail(ErrorCode::bad_data, "COCO labels need 'images' and 'categories'");
    }
    labels_.boxes.resize(labels_.index.size());
    for (auto& [image, boxes] : boxes_) {
      if (!entries_.contains(image)) {
        fail(ErrorCode::bad_data, "an annotation is of the image {}, which is not listed", image);
      }
      labels_.boxes[entries_.at(image)] = std::move(boxes);
    }
    return std::move(labels_);
  }

 private:
  const json& field_in(const json& item, const char* key, bool (json::*is_right)() const noexcept,
                       std::string_view kind) const {
    const auto found = item.find(key);
    if (found != item.end() && ((*found).*is_right)()) return *found;
    fail(ErrorCode::bad_data, "one of the {} has no {} '{}': {}", section_, kind, key,
         excerpt(item.dump(-1, ' ', false, json::error_handler_t::replace)));
  }
  int64_t id_in(const json& item, const char* key) const {
    return field_in(item, key, &json::is_number_integer, "whole number");
  }
  std::string text_in(const json& item, const char* key) const {
    return field_in(item, key, &json::is_string, "text");
  }
  /// Some tools write these as text.
  std::string image_in(const json& item, const char* key) const {
    return field_in(item, key, &json::is_primitive, "number").dump();
  }

  void add_image(const json& image) {
    const std::string name = text_in(image, "file_name");
    const size_t count = labels_.index.size();
    if (labels_.index.add(name) != count ||
        !entries_.emplace(image_in(image, "id"), count).second) {
      fail(ErrorCode::bad_data, "the image {}, or its id, is listed twice", excerpt(name));
    }
  }

  void add_annotation(const json& annotation) {
    const json& box = field_in(annotation, "bbox", &json::is_array, "list");
    if (box.size() != 4 || !std::ranges::all_of(box, &json::is_number) || box[2] < 0 ||
        box[3] < 0) {
      fail(ErrorCode::bad_data, "the bbox {} is not a left, a top, a width and a height",
           excerpt(box.dump()));
    }
    const json crowd = annotation.value("iscrowd", json(0));
    const bool is_crowd = crowd.is_boolean() ? crowd.get<bool>() : crowd == 1 || crowd == "1";
    boxes_[image_in(annotation, "image_id")].push_back(
        {id_in(annotation, "category_id"), box, is_crowd});
  }

  std::string section_;
  BoxLabels labels_;
  /// Both by the image's id.
  std::map<std::string, size_t> entries_;
  std::map<std::string, std::vector<LabelledBox>> boxes_;
};

}  // namespace

BoxLabels read_coco(const std::string& path) {
  const TextFile file(path);
  return at_place({.file = path}, [&] {
    CocoReader reader;
    parse_json(file.text(), [&](auto&&... event) { return reader.keep(event...); });
    return std::move(reader).finish();
  });
}

}  // namespace russet::data
