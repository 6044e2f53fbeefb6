#pragma once

#include "analysis/calibration.h"
#include "optimize/upgrade/int8_interface.h"

// What calibration does for int8 inputs and outputs.

namespace russet::api {

void watch_interface(const ir::Model& model, analysis::CalibrationOptions& pass);

/// Each covers all that the samples gave its feature.
std::map<std::string, optimize::Int8Encoding> interface_encodings(const ir::Model& model,
                                                                  const analysis::Statistics& seen);

}  // namespace russet::api
