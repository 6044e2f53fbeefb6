#pragma once

#include <string>

#include "formats/model_folder.h"
#include "ir/model.h"
#include "russet/progress.h"

namespace russet::formats {

/// Fills the empty folder `folder` with an .mlpackage, one weight at a time. Equal models give
/// equal bytes. On failure the folder is left part-written, so it should be a StagedOutput's.
void write_package(ir::Model model, const std::string& folder,
                   const ProgressCallback& progress = {});

/// Copies a file, or a folder with all that it holds, to the path `target`.
void copy_item(const ModelFolder& from, const std::string& item, const std::string& target);

}  // namespace russet::formats
