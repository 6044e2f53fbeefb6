#pragma once

#include <optional>
#include <set>

#include "base/staged_output.h"
#include "data/csv_file.h"
#include "tasks/meaning.h"

namespace russet::tasks {

/// A folder of PNG files: output images, masks, and samples with their boxes. Its index.csv says
/// which sample each is of. It appears whole or not at all.
class PictureFolder {
 public:
  /// An empty folder is always replaced; with `replace`, so is one that holds only what its index
  /// lists.
  PictureFolder(const std::string& path, bool replace);

  /// `meaning` and `prediction` are null if no task is recognised. Throws if there is nothing to
  /// draw.
  void add(const Sample& sample, const Features& outputs, const Meaning* meaning,
           const Prediction* prediction);
  void publish();

 private:
  void write(const Sample& sample, const std::string& what, const std::string& png);

  StagedOutput staged_;
  data::CsvFile index_;
  /// In lower case, which is all that some file systems tell apart.
  std::map<std::string, int> uses_of_name_;
};

}  // namespace russet::tasks
