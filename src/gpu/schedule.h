#pragma once

#include <array>
#include <optional>
#include <vector>

#include "backend/summary.h"
#include "gpu/buffer.h"
#include "ir/program.h"

// What a stretch of ops becomes on the device, as plain data.

namespace russet::gpu {

using RegionId = size_t;

/// The memory of one tensor.
struct Region {
  /// The host writes the inputs into the exchange, and reads the outputs from it.
  enum class Home { arena, exchange, constant };

  Home home;
  int64_t bytes;
  /// In the arena, it is decided once the schedule is whole.
  int64_t offset = 0;
  std::shared_ptr<const Buffer> constant;
};

/// A tensor within a region. Transposes, slices and broadcasts only change its strides.
struct View {
  RegionId region = 0;
  int storage = kWords;
  Shape shape;
  Shape strides;
  int64_t offset = 0;
};

/// A shader's run, or without one, a copy of kX's region to the result's.
struct Step {
  const ir::Operation* op = nullptr;
  std::optional<Shader> shader;
  Specialization constants;
  Parameters parameters = {};
  std::array<std::optional<RegionId>, kInputs> inputs;
  RegionId result = 0;
  std::optional<RegionId> fault;
  int64_t workgroups = 0;
  int64_t flops = 0;
};

/// A value in the exchange.
struct Transfer {
  ir::ValueId value;
  RegionId region;
  DType dtype;
  Shape shape;
};

/// The summary of a tensor of that shape, in the exchange.
struct SummaryTransfer {
  ir::ValueId value;
  RegionId region;
  Shape shape;
  backend::SummaryRequest request;
};

/// What a run has written to a part of a state, for the host to write too.
struct StateWrite {
  Transfer contents;
  DType state_dtype;
  int64_t offset;
  Shape strides;
};

/// Two words in the exchange, which an op sets if an index is not below `size`.
struct IndexCheck {
  const ir::Operation* op;
  RegionId region;
  int64_t size;
};

struct Schedule {
  std::vector<Region> regions;
  std::vector<Step> steps;
  std::vector<Transfer> inputs;
  std::vector<Transfer> outputs;
  std::vector<Transfer> observed;
  std::vector<SummaryTransfer> summaries;
  std::vector<StateWrite> state_writes;
  std::vector<IndexCheck> checks;
  int64_t exchange_bytes = 0;
};

/// Gives each region of the arena its offset, and returns the arena's size. Regions that no step
/// needs at once share memory.
int64_t lay_out_arena(Schedule& schedule);

}  // namespace russet::gpu
