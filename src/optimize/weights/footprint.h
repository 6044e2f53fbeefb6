#pragma once

#include <span>

#include "ir/model.h"

namespace russet::optimize {

/// What models' weights take as they are stored, tables and scales included. One that is shared
/// counts once.
struct Footprint {
  int64_t elements = 0;
  int64_t bytes = 0;
};

Footprint footprint_of(std::span<const ir::Model> models);

}  // namespace russet::optimize
