#pragma once

#include <set>
#include <string>
#include <vector>

#include "formats/executorch/partitions.h"

namespace russet::formats::executorch {

/// The Core ML partitions of every method of the .pte file at `program`.
std::vector<Partition> partitions_in(const std::string& program);

/// Gives each model a plain file name, unique even where case does not count.
class FileNames {
 public:
  std::string add(const Partition& partition);

 private:
  std::set<std::string> taken_;
};

/// Copies a partition's model into an empty folder.
void write_model(const Partition& partition, const std::string& folder);

}  // namespace russet::formats::executorch
