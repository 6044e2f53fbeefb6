#pragma once

#include <memory>
#include <string>
#include <vector>

#include "data/folder.h"
#include "russet/samples.h"

// The kinds of source that open_data() chooses between.

namespace russet::data {

std::unique_ptr<SampleSource> open_array_files(const std::string& path,
                                               std::vector<ListedFile> files,
                                               const ImageOptions& options);

/// A sample for each row, whose columns are named as the inputs are.
std::unique_ptr<SampleSource> open_table(const std::string& path, const ImageOptions& options);

/// A sequence of windows for each file. `input` may be empty if only one input can take them.
std::unique_ptr<SampleSource> open_sounds(const std::string& path, std::vector<ListedFile> files,
                                          const std::string& input, const DataOptions& options);

}  // namespace russet::data
