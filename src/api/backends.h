#pragma once

#include "runtime/session_options.h"
#include "russet/model.h"

namespace russet::api {

/// Opens a back end for the options, with no cache.
runtime::SessionOptions open_backend(const ModelOptions& options);

/// The same, with the user's cache unless that is turned off. If it fails, the work goes on without
/// it, and the process gets one warning.
runtime::SessionOptions open_backend_and_cache(const ModelOptions& options);

}  // namespace russet::api
