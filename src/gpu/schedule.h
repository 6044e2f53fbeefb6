#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "backend/executable.h"
#include "gpu/buffer.h"
#include "ir/program.h"

// What a stretch of ops becomes on the device, before Vulkan is told of it.

namespace russet::gpu {

using RegionId = size_t;

/// The memory of one tensor.
struct Region {
  /// The host writes the inputs into the exchange, and reads the outputs from it. Weights
  /// and sums have buffers that outlast a plan, and a state's is lent for each run.
  enum class Home { arena, exchange, lasting, lent };

  Home home;
  int64_t bytes;
  /// In the arena, it is decided once the schedule is whole.
  int64_t offset = 0;
  std::shared_ptr<const Buffer> lasting;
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
  /// If set, fits the parameters to a run before it starts, or throws WrongGuess.
  std::function<void(Parameters&, backend::Arguments)> follow;
};

/// Something that each run decides anew. It throws WrongGuess if the plan does not fit the run.
template <typename T>
using OfRun = std::function<T(backend::Arguments)>;

/// A value in the exchange, or a state in the buffer that is lent.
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
  OfRun<int64_t> offset;
  Shape strides;
};

/// Two words in the exchange, which an op sets if an index is not below `size`.
struct IndexCheck {
  const ir::Operation* op;
  RegionId region;
  int64_t size;
};

struct Schedule {
  RegionId add_region(const Device& device, Region::Home home, int64_t bytes);
  RegionId add_region(const Stored& stored);
  /// Adds a region of the exchange, one of the arena, and a step that copies the first to the
  /// second.
  std::pair<RegionId, RegionId> add_upload(const Device& device, int64_t bytes);

  std::vector<Region> regions;
  std::vector<Step> steps;
  std::vector<Transfer> inputs;
  std::vector<Transfer> states;
  std::vector<Transfer> outputs;
  std::vector<Transfer> observed;
  std::vector<SummaryTransfer> summaries;
  std::vector<StateWrite> state_writes;
  std::vector<IndexCheck> checks;
  std::vector<OfRun<void>> guesses;
  int64_t exchange_bytes = 0;
};

/// Names a view's region, and how it is stored, as one of a step's inputs.
void bind(Step& step, int input, const View& view);
/// Gives a step a thread, or a workgroup, for each of `count` things.
void for_threads(Step& step, int64_t count);
void for_workgroups(Step& step, int64_t count);

/// Gives each region of the arena its offset, and returns the arena's size. Regions that no step
/// needs at once share memory.
int64_t lay_out_arena(Schedule& schedule);

}  // namespace russet::gpu
