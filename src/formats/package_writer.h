#pragma once

#include <string>

#include "ir/model.h"
#include "russet/progress.h"

namespace russet::formats {

/// Fills the empty folder `folder` with an .mlpackage, one weight at a time. Equal models give
/// equal bytes. On failure the folder is left part-written, so it should be a StagedOutput's.
void write_package(ir::Model model, const std::string& folder,
                   const ProgressCallback& progress = {});

}  // namespace russet::formats
