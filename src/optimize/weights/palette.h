#pragma once

#include <optional>

#include "base/thread_pool.h"
#include "optimize/recipe/recipe.h"
#include "russet/compress.h"

// `sparse` says that a matrix's zeros will not be stored, so that its tables need not serve them.

namespace russet::optimize {

/// How many tables a matrix has.
int64_t count_tables(const Shape& matrix, const Palettization& palette);

/// The fewest bits, up to those of `palette`, with which each table holds all its values exactly.
std::optional<int> lossless_bits(const Tensor& matrix, const Palettization& palette, bool sparse);

/// fp32 [tables, entries] for a finite matrix. Each table ascends, and is exact in `real`.
Tensor choose_tables(const Tensor& matrix, const Palettization& palette, bool sparse, DType real,
                     ThreadPool& pool);

/// The index of the nearest entry for each element, as uint8.
Tensor nearest_entries(const Tensor& matrix, const Tensor& tables, ThreadPool& pool);

}  // namespace russet::optimize
