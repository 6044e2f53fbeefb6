#include "analysis/layer_comparer.h"

#include <algorithm>
#include <list>
#include <utility>

#include "analysis/clipping.h"
#include "analysis/difference.h"
#include "analysis/layers.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "ir/stages.h"
#include "runtime/executor.h"
#include "runtime/validate.h"
#include "russet/internal/text.h"

namespace russet::analysis {
namespace {

using ValueIds = std::vector<ir::ValueId>;

template <typename See>
class LambdaObserver : public runtime::Observer {
 public:
  explicit LambdaObserver(See see) : see_(std::move(see)) {}
  void observe(const ir::Function& function, ir::ValueId value, const TensorView& tensor) override {
    see_(function, value, tensor);
  }

 private:
  See see_;
};

TensorView floats_in(const runtime::Slot& slot) {
  return TensorView::row_major(slot.data(), DType::fp32, slot.shape());
}

std::span<const float> elements_of(const TensorView& tensor) {
  return {static_cast<const float*>(tensor.data), static_cast<size_t>(tensor.shape.count())};
}

/// The options and the memory that all layers use, one at a time.
struct Shared {
  const runtime::SessionOptions options;
  const bool alone_only;
  backend::Backend& backend = *options.backend;
  runtime::Workspace workspace{backend, 0};
  runtime::Slot scratch{backend};

  void copy(const TensorView& tensor, runtime::Slot& slot) {
    backend.copy(tensor, MutableTensorView::row_major(slot.resize(tensor.shape), tensor.dtype,
                                                      tensor.shape));
  }
};

/// Each value that one of A's variables took in this sample: more than one only in a loop.
struct Recording {
  /// Keeps its memory from sample to sample.
  std::vector<runtime::Slot> slots;
  size_t written = 0;
  size_t read = 0;
};

struct ErrorSum {
  Difference difference;
  ClipCount clips;
  bool seen = false;

  void add(const TensorView& reference, const TensorView& actual) {
    difference.add_floats(reference, actual);
    seen = true;
  }

  std::optional<LayerError> result() const {
    const std::optional<Distance> distance = difference.distance();
    if (!seen || !distance) return std::nullopt;
    LayerError error{*distance};
    if (clips.elements > 0) {
      error.clipped = static_cast<double>(clips.clipped) / static_cast<double>(clips.elements);
    }
    return error;
  }
};

struct Quantizer {
  /// In the layer's cutout.
  ir::ValueId input;
  Clipping clipping;
  Histogram histogram;
};

struct Layer {
  Matching::Layer match;
  std::optional<Cutout> cutout;
  std::vector<Quantizer> quantizers;
  /// Runs the cutout. It is made when the layer is first reached.
  std::unique_ptr<runtime::Executor> executor;
  ErrorSum alone;
  ErrorSum accumulated;
  /// Of the result, if there are no quantizers.
  Histogram histogram;
};

std::vector<Quantizer> quantizers_in(const ir::Function& function) {
  std::vector<Quantizer> quantizers;
  const std::vector<bool> varies = varying_values(function);
  for (const ir::Operation& op : function.body.operations) {
    std::optional<Clipping> clipping = Clipping::of(function, op);
    if (!clipping) continue;
    const ir::ValueId input = op.input("input");
    if (varies[input] && function[input].type.is_float_tensor()) {
      quantizers.push_back({input, std::move(*clipping)});
    }
  }
  return quantizers;
}

/// One function of A, and the function in the same place in B.
class FunctionPair {
 public:
  FunctionPair(std::string label, const ir::Function& a, const ir::Function& b, Shared& shared)
      : label_(std::move(label)), a_(a), matching_(match_layers(a, b)), shared_(shared) {
    const ir::UseDef uses(b);
    const std::vector<uint32_t> positions = op_positions(b);
    for (const auto& [in_b, in_a] : matching_.shared) recordings_[in_a];
    for (const Matching::Layer& match : matching_.layers) {
      Layer& layer =
          layers_.emplace_back(Layer{match, cut_out(b, uses, positions, match.in_b, matching_)});
      layer_in_a_[match.in_a] = &layer;
      layer_in_b_[match.in_b] = &layer;
      if (!layer.cutout) continue;
      layer.quantizers = quantizers_in(layer.cutout->function);
      for (const Quantizer& quantizer : layer.quantizers) {
        readers_in_b_[layer.cutout->origins[quantizer.input]].emplace_back(&layer, &quantizer);
      }
    }
  }

  bool has_layers() const { return !layers_.empty(); }

  ValueIds watched_in_a() const {
    ValueIds values;
    for (const auto& [value, recording] : recordings_) values.push_back(value);
    return values;
  }

  ValueIds watched_in_b() const {
    ValueIds values;
    for (const auto& [value, layer] : layer_in_b_) values.push_back(value);
    for (const auto& [value, readers] : readers_in_b_) values.push_back(value);
    return values;
  }

  void start_sample() {
    for (auto& [value, recording] : recordings_) recording.written = recording.read = 0;
  }

  void observe_in_a(ir::ValueId value, const TensorView& tensor) {
    Recording& recording = recordings_.at(value);
    if (recording.written == recording.slots.size()) recording.slots.emplace_back(shared_.backend);
    runtime::Slot& slot = recording.slots[recording.written++];
    shared_.copy(tensor, slot);

    const auto found = layer_in_a_.find(value);
    if (found == layer_in_a_.end()) return;
    Layer& layer = *found->second;
    if (layer.quantizers.empty() && !shared_.alone_only) layer.histogram.add(elements_of(tensor));
    if (layer.cutout) run_alone(layer, *layer.cutout, floats_in(slot));
  }

  void observe_in_b(ir::ValueId value, const TensorView& tensor) {
    if (const auto readers = readers_in_b_.find(value); readers != readers_in_b_.end()) {
      for (const auto& [layer, quantizer] : readers->second) {
        layer->accumulated.clips.add(quantizer->clipping.count(tensor));
      }
    }
    const auto found = layer_in_b_.find(value);
    if (found == layer_in_b_.end()) return;
    Layer& layer = *found->second;
    Recording& recording = recordings_.at(layer.match.in_a);
    if (recording.read == recording.written) return;  // B took a turn that A did not.
    shared_.copy(tensor, shared_.scratch);
    layer.accumulated.add(floats_in(recording.slots[recording.read++]), floats_in(shared_.scratch));
  }

  void report(std::vector<LayerComparison>& results) const {
    for (const Layer& layer : layers_) {
      Heartbeat::beat();
      if (!layer.alone.seen && !layer.accumulated.seen) continue;
      const ir::Operation& op = *layer.match.op;
      const std::string& name = a_[layer.match.in_a].name;
      results.push_back({label_, name, op.name.empty() ? name : op.name, op.type,
                         layer.accumulated.result(), layer.alone.result(), distributions(layer),
                         module_of(a_, op)});
    }
  }

 private:
  /// Lends the cutout A's latest values. False if A has not yet computed one that it needs.
  bool load_inputs(const Cutout& cutout) {
    std::vector<runtime::Slot>& slots = shared_.workspace.slots;
    while (slots.size() < cutout.function.values.size()) slots.emplace_back(shared_.backend);
    for (const ir::ValueId input : cutout.function.body.inputs) {
      const Recording& recording = recordings_.at(matching_.shared.at(cutout.origins[input]));
      if (recording.written == 0) return false;
      const runtime::Slot& latest = recording.slots[recording.written - 1];
      slots[input].borrow(latest.data(), latest.shape());
    }
    return true;
  }

  void run_alone(Layer& layer, const Cutout& cutout, const TensorView& expected) {
    if (!load_inputs(cutout)) return;
    if (!layer.executor) {
      ValueIds watched;
      for (const Quantizer& quantizer : layer.quantizers) watched.push_back(quantizer.input);
      runtime::validate(cutout.function);
      layer.executor = std::make_unique<runtime::Executor>(cutout.function, cutout.function,
                                                           watched, shared_.options);
    }
    LambdaObserver observer([&](const ir::Function&, ir::ValueId value, const TensorView& tensor) {
      for (Quantizer& quantizer : layer.quantizers) {
        if (quantizer.input != value) continue;
        layer.alone.clips.add(quantizer.clipping.count(tensor));
        if (!shared_.alone_only) quantizer.histogram.add(elements_of(tensor));
      }
    });
    try {
      layer.executor->run(shared_.workspace, {.observer = &observer});
    } catch (const Error& error) {
      // Where shapes are decided at run time, a name may turn out to mean another tensor in B.
      if (error.code() != ErrorCode::bad_model && error.code() != ErrorCode::bad_data) throw;
      return;
    }
    layer.alone.add(expected, floats_in(shared_.workspace.slots[0]));
  }

  std::vector<Distribution> distributions(const Layer& layer) const {
    if (shared_.alone_only) return {};
    if (!layer.cutout || layer.quantizers.empty()) {
      return {distribution_of(layer.histogram, a_[layer.match.in_a].name, std::nullopt)};
    }
    std::vector<Distribution> all;
    all.reserve(layer.quantizers.size());
    for (const Quantizer& quantizer : layer.quantizers) {
      const std::string& name = layer.cutout->function[quantizer.input].name;
      all.push_back(distribution_of(quantizer.histogram, name, quantizer.clipping.range()));
    }
    return all;
  }

  std::string label_;
  const ir::Function& a_;
  Matching matching_;
  Shared& shared_;
  std::list<Layer> layers_;
  std::map<ir::ValueId, Recording> recordings_;
  std::map<ir::ValueId, Layer*> layer_in_a_;
  std::map<ir::ValueId, Layer*> layer_in_b_;
  /// Who quantizes each of B's values.
  std::map<ir::ValueId, std::vector<std::pair<Layer*, const Quantizer*>>> readers_in_b_;
};

}  // namespace

struct LayerPairs::Impl {
  using PairsByFunction = std::map<const ir::Function*, FunctionPair*>;

  static runtime::Watch watch(const PairsByFunction& side,
                              ValueIds (FunctionPair::*watched)() const) {
    return [&side, watched](const ir::Function& function) {
      return side.contains(&function) ? (side.at(&function)->*watched)() : ValueIds();
    };
  }

  Impl(const runtime::SessionOptions& options, Detail detail)
      : shared{options, detail == Detail::alone} {}

  Shared shared;
  std::list<FunctionPair> pairs;
  PairsByFunction in_a;
  PairsByFunction in_b;
};

LayerPairs::LayerPairs(const runtime::SessionOptions& options, Detail detail)
    : impl_(std::make_unique<Impl>(options, detail)) {}

LayerPairs::~LayerPairs() = default;

void LayerPairs::add_models(const ir::Model& a, const ir::Model& b, const std::string& label) {
  std::map<std::string, const ir::Function*> functions_of_b;
  ir::for_each_function(b, [&](const std::string& inner, const ir::Function& function) {
    functions_of_b[inner] = &function;
  });
  ir::for_each_function(a, [&](const std::string& inner, const ir::Function& function) {
    const auto other = functions_of_b.find(inner);
    if (other == functions_of_b.end()) return;
    at_place({.file = b.path}, [&] {
      impl_->in_a[&function] = impl_->in_b[other->second] = &impl_->pairs.emplace_back(
          inner.empty() ? label : qualified(label, inner), function, *other->second, impl_->shared);
    });
  });
}

bool LayerPairs::has_layers() const {
  return std::any_of(impl_->pairs.begin(), impl_->pairs.end(),
                     [](const FunctionPair& pair) { return pair.has_layers(); });
}

runtime::Watch LayerPairs::watch_a() const {
  return Impl::watch(impl_->in_a, &FunctionPair::watched_in_a);
}

runtime::Watch LayerPairs::watch_b() const {
  return Impl::watch(impl_->in_b, &FunctionPair::watched_in_b);
}

void LayerPairs::add_sample(Run run_a, Run run_b) {
  Impl& self = *impl_;
  if (!has_layers()) return;
  for (FunctionPair& pair : self.pairs) pair.start_sample();

  LambdaObserver see_a(
      [&](const ir::Function& function, ir::ValueId value, const TensorView& tensor) {
        self.in_a.at(&function)->observe_in_a(value, tensor);
      });
  LambdaObserver see_b(
      [&](const ir::Function& function, ir::ValueId value, const TensorView& tensor) {
        self.in_b.at(&function)->observe_in_b(value, tensor);
      });
  run_a(see_a);
  if (!self.shared.alone_only) run_b(see_b);
}

std::vector<LayerComparison> LayerPairs::layers() const {
  std::vector<LayerComparison> results;
  for (const FunctionPair& pair : impl_->pairs) pair.report(results);
  return results;
}

LayerComparer::LayerComparer(const ir::Model& a, const ir::Model& b,
                             const runtime::SessionOptions& options, Detail detail)
    : pairs_(options, detail),
      runner_a_(a, options, pairs_.watch_a()),
      runner_b_(b, options, pairs_.watch_b()) {
  pairs_.add_models(a, b);
}

void LayerComparer::add(const Sample& sample, const ProgressCallback& callback,
                        const Progress& progress) {
  pairs_.add_sample(
      [&](runtime::Observer& observer) { runner_a_.run(sample, &observer, callback, progress); },
      [&](runtime::Observer& observer) { runner_b_.run(sample, &observer, callback, progress); });
}

}  // namespace russet::analysis
