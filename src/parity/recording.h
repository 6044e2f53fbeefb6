#pragma once

#include <string>
#include <vector>

#include "ir/model.h"
#include "runtime/session.h"
#include "russet/parity.h"

// A recording is a folder. run_on_mac.py reads it, and adds the results and machine.txt:
//
//   cases/NAME/model.mlpackage, or .mlmodel
//   cases/NAME/function.txt
//   cases/NAME/samples/SEQUENCE/STEP.npz
//   cases/NAME/results/UNIT/SAMPLE-OUTPUT.npy, or error.txt

namespace russet::parity {

inline constexpr std::string_view kUsersCase = "model";

/// All that a recording holds at its top.
std::vector<std::string> names_in_recording();

/// Adds the script and the probes.
void start_recording(const std::string& folder);

/// Makes a case's folder, and returns the path of its model, less the extension.
std::string add_case(const std::string& folder, std::string_view name, const std::string& function);
/// Returns how many it wrote.
int64_t add_samples(const std::string& folder, std::string_view name, SampleSource& samples,
                    int64_t most, const ProgressCallback& progress);

/// Runs each case, and holds each unit's results against it. `session.function` is ignored.
ParityReport replay(const std::string& folder, const runtime::SessionOptions& session,
                    const ReplayOptions& options);

}  // namespace russet::parity
