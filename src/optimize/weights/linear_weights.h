#pragma once

#include <vector>

#include "base/thread_pool.h"
#include "optimize/ranges/encoding.h"
#include "optimize/recipe/recipe.h"
#include "russet/quantize.h"

namespace russet::optimize {

/// How many scales lie along each axis of a matrix.
Shape scale_grid(const Shape& matrix, const LinearScheme& scheme);

/// One for each block of a finite matrix. With 8 bits each covers its block. With 4, it is the one
/// of a few with the least squared error, and may clip.
std::vector<Encoding> choose_encodings(const Tensor& matrix, const LinearScheme& scheme, DType real,
                                       ThreadPool& pool);

/// Gives a uint8 tensor with a code in each byte. A negative one keeps its sign.
Tensor round_to_nearest(const Tensor& matrix, const std::vector<Encoding>& encodings, DType real,
                        ThreadPool& pool);

}  // namespace russet::optimize
