#include "optimize/fitting/layerwise.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/report_progress.h"
#include "ir/cut_out.h"
#include "optimize/fitting/moments.h"
#include "optimize/fitting/timeline.h"
#include "runtime/function_runner.h"
#include "runtime/runnable_function.h"

namespace russet::optimize {
namespace {

constexpr std::string_view kInControlFlow = "it lies in a loop or a branch";

/// A use of a weight that has yet to be fitted.
struct Layer {
  const Candidate* candidate;
  /// Nothing if it cannot be fitted to its inputs.
  std::optional<Reading> reading;
};

/// Neighbouring ops, whose layers are fitted together.
struct Block {
  size_t begin = 0;
  size_t end = 0;
  std::vector<Layer> layers;
};

/// Computes some values of a block for one run after another.
class BlockRunner {
 public:
  BlockRunner(ir::CutOut piece, std::vector<ir::ValueId> outputs,
              const runtime::SessionOptions& session)
      : sources_(std::move(piece.sources)),
        outputs_(std::move(outputs)),
        runner_(std::move(piece.function), session) {}

  void add_outputs_to(Activations& values, bool starts_sequence) {
    if (starts_sequence) runner_.clear_states();
    std::vector<Tensor> results =
        runner_.run([&](size_t input) -> const Tensor& { return values.at(sources_[input]); });
    for (size_t i = 0; i < outputs_.size(); ++i) values[outputs_[i]] = std::move(results[i]);
  }

 private:
  std::vector<ir::ValueId> sources_;
  std::vector<ir::ValueId> outputs_;
  runtime::FunctionRunner runner_;
};

ir::Function without_dead_ops(ir::Function function) {
  ir::remove_dead_ops(function);
  return function;
}

/// The axis of a residual's channels. If the layer's output was rearranged, that is the only one
/// that it can be, provided that only one other axis is longer than 1.
std::optional<int> residual_axis(const Reading& reading, const Shape& shape, int64_t channels) {
  if (shape.rank() == 0) return std::nullopt;
  if (reading.residual_axis) {
    return *reading.residual_axis < shape.rank() ? reading.residual_axis : std::nullopt;
  }
  if (std::ranges::count(shape, channels) != 1 || shape.rank() - std::ranges::count(shape, 1) > 2) {
    return std::nullopt;
  }
  return std::ranges::find(shape, channels) - shape.begin();
}

}  // namespace

class LayerwiseFitter::Pass {
 public:
  Pass(const LayerwiseFitter& fitter, const ir::Function& function, std::vector<PausedRun>& runs)
      : fitter_(fitter),
        weights_(fitter.weights_),
        pool_(fitter.session_.backend->pool()),
        function_(without_dead_ops(*runtime::make_runnable(function).function)),
        uses_(function_),
        timeline_(function_, uses_),
        runs_(runs) {}

  void run(bool needs_outputs) {
    const std::vector<Block> blocks = cut_into_blocks();
    for (const Block& block : blocks) {
      fit_layers(block);
      if (weights_.is_complete()) return;
      if (needs_outputs || &block != &blocks.back()) advance(block);
    }
  }

 private:
  /// A block starts at each layer whose input the block before has to compute.
  std::vector<Block> cut_into_blocks() {
    std::vector<Block> blocks(1);
    std::set<const Candidate*> seen;
    for (const ops::WeightSite& site : ops::find_weight_sites(function_, uses_)) {
      const std::optional<ir::Constant>& weight = function_[site.weight].constant;
      const Candidate* candidate = weight ? weights_.waiting(*weight) : nullptr;
      // Tied embeddings wait for the head, whose errors go straight into the logits.
      if (candidate == nullptr || (site.is_table && candidate->is_multiplied)) continue;
      if (!seen.insert(candidate).second) continue;
      const std::optional<size_t> position = timeline_.position_of(*site.op);
      if (!position) {
        weights_.fit(*candidate, {}, kInControlFlow);
        continue;
      }
      std::optional<Reading> reading = reading_of(function_, uses_, site);
      if (!reading || !timeline_.is_activation(reading->input) ||
          candidate->scheme.axes != WeightAxes{site.output_axis, site.input_axis}) {
        blocks.back().layers.push_back({candidate});
        continue;
      }
      if (!timeline_.exists_at(reading->input, blocks.back().begin) &&
          timeline_.can_cut_at(*position)) {
        blocks.back().end = *position;
        blocks.push_back({*position});
      }
      const std::optional<ir::ValueId> residual = reading->residual;
      if (!residual || reading->groups > 1 || !timeline_.is_activation(*residual) ||
          !timeline_.exists_at(*residual, blocks.back().begin) || !fitter_.propagates()) {
        reading->residual.reset();
        reading->residual_axis.reset();
      }
      blocks.back().layers.push_back({candidate, reading});
    }
    blocks.back().end = function_.body.operations.size();
    return blocks;
  }

  void fit_layers(const Block& block) {
    std::map<Reading, Moments> moments;
    for (const auto& [candidate, reading] : block.layers) {
      if (!reading) continue;
      const Shape matrix = matrix_shape(candidate->weight.shape(), candidate->scheme.axes);
      Moments& sums =
          moments
              .try_emplace(*reading, matrix[1] * matrix[2] * reading->groups, reading->groups,
                           reading->residual ? matrix[0] : 0, *fitter_.session_.backend)
              .first->second;
      if (fitter_.propagates() && std::ranges::count(block.layers, reading, &Layer::reading) == 1) {
        sums.serve_only(matrix_of(*candidate));
      }
    }
    if (!moments.empty()) gather(block, moments);
    for (const auto& [candidate, reading] : block.layers) {
      report();
      std::optional<Objective> objective;
      if (reading) {
        objective =
            moments.at(*reading).objective_for(matrix_of(*candidate), candidate->is_looked_up);
      }
      weights_.fit(*candidate, objective, reading ? kNoInputsSeen : kNoWholeVectors);
    }
  }

  Tensor matrix_of(const Candidate& candidate) const {
    return to_matrix(candidate.weight.tensor(), candidate.scheme.axes, pool_);
  }

  void gather(const Block& block, std::map<Reading, Moments>& moments) {
    std::set<ir::ValueId> inner;
    for (const auto& [reading, sums] : moments) {
      if (!timeline_.exists_at(reading.input, block.begin)) inner.insert(reading.input);
    }
    std::optional<BlockRunner> exact;
    std::optional<BlockRunner> compressed;
    if (!inner.empty()) start(block, {inner.begin(), inner.end()}, exact, compressed);
    for (PausedRun run : runs_) {
      report();
      if (exact) exact->add_outputs_to(run.exact, run.starts_sequence);
      if (compressed) compressed->add_outputs_to(run.compressed, run.starts_sequence);
      for (auto& [reading, sums] : moments) add_run(run, reading, sums);
    }
  }

  void add_run(const PausedRun& run, const Reading& reading, Moments& sums) const {
    const auto inputs_in = [&](const Activations& values) {
      return Vectors(values.at(reading.input), function_, reading, pool_);
    };
    if (!fitter_.propagates()) return sums.add(inputs_in(run.exact));
    std::optional<VectorPairs> residual;
    if (reading.residual) {
      const Tensor& exact = run.exact.at(*reading.residual);
      if (const std::optional<int> axis =
              residual_axis(reading, exact.shape(), sums.residual_size())) {
        residual.emplace(VectorPairs{{exact, *axis, pool_},
                                     {run.compressed.at(*reading.residual), *axis, pool_}});
      }
    }
    sums.add({inputs_in(run.exact), inputs_in(run.compressed)}, residual ? &*residual : nullptr);
  }

  void advance(const Block& block) {
    std::vector<ir::ValueId> outputs;
    for (const ir::Operation& op : ops_of(block)) {
      std::ranges::copy_if(op.outputs, std::back_inserter(outputs), [&](ir::ValueId value) {
        return timeline_.is_activation(value) && timeline_.is_needed_at(value, block.end);
      });
    }
    std::optional<BlockRunner> exact;
    std::optional<BlockRunner> compressed;
    start(block, outputs, exact, compressed);
    // One model after the other, so that its weights stay in the cache.
    advance_runs(exact.value(), &PausedRun::exact, block.end);
    if (compressed) advance_runs(*compressed, &PausedRun::compressed, block.end);
  }

  void advance_runs(BlockRunner& runner, Activations PausedRun::*model, size_t position) {
    for (PausedRun& run : runs_) {
      report();
      runner.add_outputs_to(run.*model, run.starts_sequence);
      std::erase_if(run.*model, [&](const auto& each) {
        return !timeline_.is_needed_at(each.first, position);
      });
    }
  }

  /// Makes the runners that compute `outputs` in each model.
  void start(const Block& block, const std::vector<ir::ValueId>& outputs,
             std::optional<BlockRunner>& exact, std::optional<BlockRunner>& compressed) const {
    ir::CutOut piece = ir::cut_out(function_, uses_, ops_of(block), outputs);
    exact.emplace(piece, outputs, fitter_.session_);
    if (!fitter_.propagates()) return;
    for (ir::Value& value : piece.function.values) {
      const CompressedWeight* result =
          value.constant ? weights_.result_for(*value.constant) : nullptr;
      if (result != nullptr) value.constant = decoded(*result, *value.constant, fitter_.session_);
    }
    compressed.emplace(std::move(piece), outputs, fitter_.session_);
  }

  std::span<const ir::Operation> ops_of(const Block& block) const {
    return std::span(function_.body.operations).subspan(block.begin, block.end - block.begin);
  }

  void report() const {
    report_progress(fitter_.progress_,
                    weights_.progress(fitter_.propagates() ? "fitting" : "probing"));
  }

  const LayerwiseFitter& fitter_;
  FittedWeights& weights_;
  ThreadPool& pool_;
  const ir::Function function_;
  const ir::UseDef uses_;
  const Timeline timeline_;
  std::vector<PausedRun>& runs_;
};

void LayerwiseFitter::fit(const ir::Function& function, std::vector<PausedRun>& runs,
                          bool needs_outputs) const {
  Pass(*this, function, runs).run(needs_outputs);
}

}  // namespace russet::optimize
