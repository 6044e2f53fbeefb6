#include "gpu/parts.h"

#include <algorithm>

#include "backend/backend.h"
#include "base/aligned_buffer.h"
#include "base/arithmetic.h"
#include "base/convert.h"
#include "gpu/bindings.h"
#include "gpu/executable.h"
#include "gpu/settled_scope.h"

namespace russet::gpu {
namespace {

struct Part {
  bool is_on_device;
  backend::Subgraph subgraph;
};

std::vector<Part> cut_by_side(const Context& context, const SettledScope& scope) {
  std::vector<Part> runs;
  for (const ir::Operation* op : scope.ops()) {
    const bool is_on_device =
        !scope.is_guess(*op) && can_bind(ops::Call(scope, *op), context, scope.guessed());
    if (runs.empty() || runs.back().is_on_device != is_on_device) runs.push_back({is_on_device});
    runs.back().subgraph.ops.push_back(op);
  }
  std::vector<Part> parts;
  for (const auto& [can, run] : runs) {
    const bool computes =
        !std::ranges::all_of(run.ops, [](const ir::Operation* op) { return only_moves(*op); });
    const bool is_on_device = can && (computes || runs.size() == 1);
    if (parts.empty() || parts.back().is_on_device != is_on_device) parts.push_back({is_on_device});
    std::ranges::copy(run.ops, std::back_inserter(parts.back().subgraph.ops));
  }
  return parts;
}

/// Gives each part its inputs, outputs and observed values. Those that no op makes go to a last
/// part on the host.
void connect(std::vector<Part>& parts, const backend::Subgraph& whole) {
  constexpr size_t kOutside = SIZE_MAX;
  std::map<ir::ValueId, size_t> maker;
  for (const ir::ValueId id : whole.inputs) maker[id] = kOutside;
  const auto add = [](std::vector<ir::ValueId>& ids, ir::ValueId id) {
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  };
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const ir::Operation* op : parts[i].subgraph.ops) {
      ir::for_each_use(*op, [&](ir::ValueId id) {
        const auto found = maker.find(id);
        if (found == maker.end() || found->second == i) return;
        add(parts[i].subgraph.inputs, id);
        if (found->second != kOutside) add(parts[found->second].subgraph.outputs, id);
      });
      for (const ir::ValueId id : op->outputs) maker[id] = i;
    }
  }
  Part rest{false, {.inputs = whole.inputs}};
  const auto part_of = [&](ir::ValueId id) -> backend::Subgraph& {
    const auto found = maker.find(id);
    return (found == maker.end() || found->second == kOutside ? rest : parts[found->second])
        .subgraph;
  };
  for (const ir::ValueId id : whole.outputs) add(part_of(id).outputs, id);
  for (const ir::ValueId id : whole.observed) part_of(id).observed.push_back(id);
  if (!rest.subgraph.outputs.empty() || !rest.subgraph.observed.empty()) parts.push_back(rest);
}

/// Its scratch holds the values that pass between the parts, and then each part's own in turn.
class Parts final : public backend::Executable {
 public:
  Parts(Context& context, backend::Compiler& host, const ops::Scope& scope,
        const backend::Subgraph& whole, const std::vector<Part>& parts) {
    for (auto [is_on_device, subgraph] : parts) {
      subgraph.summaries = whole.summaries;
      subgraph.loose_inputs = whole.loose_inputs;
      subgraph.guessed = whole.guessed;
      subgraph.progress = whole.progress;
      parts_.push_back(is_on_device ? make_executable(context, scope, subgraph)
                                    : host.compile(scope, subgraph));
      for (const ir::ValueId id : subgraph.outputs) {
        if (std::ranges::count(whole.outputs, id) > 0) continue;
        passing_[id] = {passing_bytes_, scope.shape(id)};
        passing_bytes_ +=
            round_up(byte_size(DType::fp32, scope.shape(id).count()), AlignedBuffer::kAlignment);
      }
    }
  }

  int64_t scratch_bytes() const override {
    int64_t most = 0;
    for (const auto& part : parts_) most = std::max(most, part->scratch_bytes());
    return passing_bytes_ + most;
  }

  int64_t private_bytes() const override {
    int64_t total = 0;
    for (const auto& part : parts_) total += part->private_bytes();
    return total;
  }

  void run(std::byte* scratch, backend::Arguments given,
           const backend::Hooks& hooks) const override {
    const auto arguments = [&](ir::ValueId id) {
      const auto found = passing_.find(id);
      return found == passing_.end()
                 ? given(id)
                 : backend::Argument{scratch + found->second.first, found->second.second};
    };
    for (const auto& part : parts_) part->run(scratch + passing_bytes_, arguments, hooks);
  }

 private:
  std::vector<std::unique_ptr<backend::Executable>> parts_;
  /// Each one's offset in the scratch, and its shape.
  std::map<ir::ValueId, std::pair<int64_t, Shape>> passing_;
  int64_t passing_bytes_ = 0;
};

}  // namespace

std::unique_ptr<backend::Executable> compile_in_parts(Context& context, backend::Compiler& host,
                                                      const ops::Scope& scope,
                                                      const backend::Subgraph& subgraph) {
  // With no inputs, constants are being folded.
  if (subgraph.inputs.empty()) return host.compile(scope, subgraph);
  const SettledScope settled(scope, subgraph, context);
  std::vector<Part> parts = cut_by_side(context, settled);
  if (std::ranges::none_of(parts, &Part::is_on_device)) return host.compile(scope, subgraph);
  connect(parts, subgraph);
  return std::make_unique<Parts>(context, host, settled, subgraph, parts);
}

}  // namespace russet::gpu
