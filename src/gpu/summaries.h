#pragma once

#include "backend/summary.h"
#include "gpu/lowering.h"

namespace russet::gpu {

/// Adds the steps that summarize a float tensor. Nothing if it is as well to send the tensor.
std::optional<View> summarize(const View& tensor, const backend::SummaryRequest& request,
                              Lowering& plan);

/// Reads a summary of a tensor of that shape. The result points into `words`, which it changes.
backend::Summary read_summary(std::byte* words, const Shape& shape,
                              const backend::SummaryRequest& request);

}  // namespace russet::gpu
