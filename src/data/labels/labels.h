#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "data/labels/label_index.h"
#include "data/values.h"

// What people have written about their samples. Entries are numbered as in each one's index.

namespace russet::data {

/// A class or some numbers for each sample, as text.
struct LabelList {
  LabelIndex index;
  std::vector<std::string> labels;
  Notation notation;
};

struct LabelColumns {
  /// The one that the user chose, or else empty.
  std::string chosen;
  /// The model's outputs, after which a column may be named.
  std::vector<std::string> outputs;
  /// Whether the table holds the samples themselves.
  bool is_data = false;
};

/// From CSV, TSV or JSON lines, or from an .npy with a label for each sample in order.
LabelList read_label_list(const std::string& path, const LabelColumns& wanted);

struct LabelledBox {
  int64_t category = 0;
  /// Left, top, width and height.
  std::array<double, 4> box = {};
  /// It stands for many objects, which a detector may find or not.
  bool is_crowd = false;
};

struct BoxLabels {
  LabelIndex index;
  std::vector<std::vector<LabelledBox>> boxes;
  /// Their names, by their ids. Empty if a category is just a class's number.
  std::map<int64_t, std::string> categories;
  /// As in YOLO's files: boxes are in fractions of the image, and one with no file has no objects.
  bool is_yolo = false;
};

BoxLabels read_coco(const std::string& path);
/// A text file for each image, in or below a folder.
BoxLabels read_yolo(const std::string& folder);

struct MaskLabels {
  LabelIndex index;
  std::vector<std::string> paths;
};

/// A PNG file for each image, in or below a folder.
MaskLabels list_masks(const std::string& folder);
/// uint8 [height, width]: the file's greys, or its indices into a palette.
Tensor read_mask(const std::string& path);

/// A name on each line that is not blank.
std::vector<std::string> read_class_names(const std::string& path);

}  // namespace russet::data
