#include "runtime/network_stage.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.h"
#include "base/fork_safe_mutex.h"
#include "runtime/program_stage.h"

namespace russet::runtime {
namespace {

/// The rank of the enumerated shape that each input has, or of its default. Then 1 for sequences.
using Ranks = std::vector<int>;

/// The [sequence, batch, channels, height, width] that an array stands for, if the axes before its
/// `own` are those.
std::optional<Shape> as_rank_5(Shape shape, int own) {
  if (own == 1 && shape.rank() <= 3 && shape.rank() > 0) shape.append({1, 1});
  if (shape.rank() < 3 || shape.rank() > 5) return std::nullopt;
  while (shape.rank() < 5) shape.insert(0, 1);
  return shape;
}

/// Whether it is a sequence or a batch, and not a lone item in some other wrapping.
bool holds_several(const Shape& shape, int own) {
  const std::optional<Shape> whole = as_rank_5(shape, own);
  return whole && whole->slice(0, 2).count() > 1;
}

FeatureDescription with_rank_only(FeatureDescription input, int rank) {
  std::erase_if(input.enumerated_shapes, [&](const Shape& shape) { return shape.rank() != rank; });
  if (input.shape.rank() != rank && !input.enumerated_shapes.empty())
    input.shape = input.enumerated_shapes[0];
  return input;
}

/// Enumerated shapes become the range that spans them.
FeatureDescription with_sequence_axes(FeatureDescription input) {
  std::vector<SizeRange>& ranges = input.size_ranges;
  if (ranges.empty()) {
    for (const int64_t size : input.shape) ranges.push_back({size, size});
    for (const Shape& shape : std::exchange(input.enumerated_shapes, {})) {
      for (int axis = 0; axis < std::min<int>(shape.rank(), input.shape.rank()); ++axis) {
        ranges[axis] = {std::min(ranges[axis].min, shape[axis]),
                        std::max(ranges[axis].max, shape[axis])};
      }
    }
  }
  ranges.resize(3, {1, 1});
  ranges.insert(ranges.begin(), 2, {1, SizeRange::kUnbounded});
  input.shape = as_rank_5(input.shape, input.shape.rank()).value_or(Shape());
  return input;
}

/// The network for one combination of ranks.
struct Variant {
  Variant(const ir::OtherRanks& network, Interface declared, const Ranks& ranks,
          SessionOptions options)
      : interface(std::move(declared)) {
    for (size_t i = 0; i < interface.inputs.size(); ++i) {
      FeatureDescription& input = interface.inputs[i];
      if (input.kind != FeatureKind::array) continue;
      input = with_rank_only(input, ranks[i]);
      if (ranks.back() != 0) input = with_sequence_axes(input);
    }
    program = network.lower(interface, ranks.back() != 0);
    options.caching.reset();
    stage.emplace(program.functions[0], interface, StageSetup{options, Watch()});
  }

  Interface interface;
  ir::Program program;
  std::optional<ProgramStage> stage;
};

class NetworkStage final : public Stage {
 public:
  NetworkStage(const ir::Model& model, const Interface& interface, const StageSetup& setup)
      : Stage(interface, *setup.options.backend),
        network_(model.other_ranks.value()),
        options_(setup.options),
        declared_(ir::function_of(std::get<ir::Program>(model.body), interface), interface, setup) {
  }

  Features run(const Features& inputs, const RunContext& context) const override {
    const auto shape_of = [&](const FeatureDescription& input) -> const Shape* {
      const auto found = inputs.find(input.name);
      const auto* array = found != inputs.end() ? std::get_if<Tensor>(&found->second) : nullptr;
      return array != nullptr && input.kind == FeatureKind::array ? &array->shape() : nullptr;
    };
    Ranks ranks;
    bool is_declared = true;
    bool has_sequence = false;
    for (const FeatureDescription& input : interface_.inputs) {
      const Shape* shape = shape_of(input);
      const bool is_listed =
          shape != nullptr && std::ranges::count(input.enumerated_shapes, *shape) > 0;
      ranks.push_back(is_listed ? shape->rank() : default_rank(input));
      is_declared &= shape == nullptr || !is_other(*shape, input);
      has_sequence |= shape != nullptr && !is_listed && is_other(*shape, input);
    }
    if (is_declared) return declared_.run(inputs, context);
    if (context.observer != nullptr) {
      fail(ErrorCode::bad_data,
           "inner tensors can be observed only for inputs of the declared ranks");
    }
    ranks.push_back(has_sequence ? 1 : 0);
    Features fitted = inputs;
    for (size_t i = 0; has_sequence && i < interface_.inputs.size(); ++i) {
      const Shape* shape = shape_of(interface_.inputs[i]);
      if (const auto whole = shape != nullptr ? as_rank_5(*shape, ranks[i]) : std::nullopt) {
        auto& array = std::get<Tensor>(fitted.at(interface_.inputs[i].name));
        array = array.reshaped(*whole);
      }
    }
    return variant(ranks).stage.value().run(fitted, context);
  }

  void run_into(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                const RunContext& context) const override {
    const bool has_other = std::ranges::any_of(inputs, [&](const InputBuffer& input) {
      return is_other(input.view.shape, interface_.inputs[input_names_.index_of(input.name)]);
    });
    has_other ? Stage::run_into(inputs, outputs, context)
              : declared_.run_into(inputs, outputs, context);
  }

 private:
  static int default_rank(const FeatureDescription& input) {
    const bool has_default = input.shape.rank() > 0 || input.enumerated_shapes.empty();
    return (has_default ? input.shape : input.enumerated_shapes[0]).rank();
  }

  bool is_other(const Shape& shape, const FeatureDescription& input) const {
    if (input.kind != FeatureKind::array || shape.rank() == default_rank(input)) return false;
    return std::ranges::count(input.enumerated_shapes, shape) > 0 ||
           (network_.takes_sequences && holds_several(shape, default_rank(input)));
  }

  const Variant& variant(const Ranks& ranks) const {
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = variants_.find(ranks); found != variants_.end()) return *found->second;
    }
    auto made = std::make_unique<const Variant>(network_, interface_, ranks, options_);
    const std::lock_guard lock(mutex_);
    return *variants_.try_emplace(ranks, std::move(made)).first->second;
  }

  const ir::OtherRanks& network_;
  const SessionOptions options_;
  const ProgramStage declared_;
  mutable ForkSafeMutex mutex_;
  mutable std::map<Ranks, std::unique_ptr<const Variant>> variants_;
};

}  // namespace

std::unique_ptr<Stage> make_network_stage(const ir::Model& model, const Interface& interface,
                                          const StageSetup& setup) {
  return std::make_unique<NetworkStage>(model, interface, setup);
}

}  // namespace russet::runtime
