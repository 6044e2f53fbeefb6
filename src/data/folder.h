#pragma once

#include <string>
#include <vector>

#include "base/function_ref.h"

namespace russet::data {

struct ListedFile {
  std::string path;
  bool first_in_folder = false;
};

/// The files in and below a folder whose names are wanted: each folder's files and then its
/// folders, by name, with numbers in numerical order.
std::vector<ListedFile> list_files(const std::string& folder,
                                   FunctionRef<bool(const std::string& name)> is_wanted);

/// `path` itself, or the arrays and images in and below it, or failing those the sounds. Throws if
/// there are none.
std::vector<ListedFile> list_sample_files(const std::string& path);

}  // namespace russet::data
