#pragma once

#include <memory>

#include "backend/executable.h"
#include "cpu/schedule.h"

namespace russet::cpu {

/// Lays out the schedule's memory. `function` and `pool` must outlive the result.
std::unique_ptr<backend::Executable> make_executable(const ir::Function& function,
                                                     Schedule schedule, ThreadPool& pool);

}  // namespace russet::cpu
