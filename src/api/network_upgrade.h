#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/model.h"
#include "runtime/session.h"
#include "russet/samples.h"

namespace russet::api {

/// A device runs a NeuralNetwork in fp16, but an ML Program in its declared types. So this turns
/// each lowered stage into fp16, but for the ops that overflow on the samples, unless the result
/// then differs at Precision::strict. It adds to `cautions` all that an app would notice of the
/// upgrade. The back end must outlive the result.
ir::Model upgrade_networks(const ir::Model& model, std::span<const Sample> samples,
                           const runtime::SessionOptions& session, const ProgressCallback& progress,
                           std::vector<std::string>& cautions);

}  // namespace russet::api
