#include "formats/neural_network/network.h"

#include <set>
#include <utility>

#include "base/fail.h"
#include "base/limits.h"
#include "formats/neural_network/inference.h"
#include "formats/neural_network/layer.h"

namespace russet::formats::nn {
namespace {

namespace layer_field = field::neural_network_layer;

// A loop keeps its own state among the blobs, under names that are not UTF-8 and so clash with
// none.
/// 0 once the loop has met a `break`.
const char* const kLooping = "\xFFlooping";
/// 0 once this iteration has met a `break` or a `continue`.
const char* const kRunning = "\xFFrunning";

using Layers = std::span<const std::string_view>;

std::vector<std::string_view> layers_of(std::string_view network) {
  return Message(network).repeated(field::neural_network::kLayers);
}

/// The blob names that some layers read and write, including in nested networks.
struct Usage {
  std::map<std::string, int> reads;
  std::set<std::string> writes;

  void add(Layers layers, int depth = 0) {
    check_limit(Limit::nesting, depth, "branches and loops are nested");
    check_limit(Limit::ops, std::ssize(layers), "layers are in one network");
    for (const std::string_view encoded : layers) {
      Message layer(encoded);
      for (const std::string& name : layer.texts(layer_field::kInput)) ++reads[name];
      for (const std::string& name : layer.texts(layer_field::kOutput)) writes.insert(name);
      if (layer.has(layer_kind::kLoopBreak)) writes.insert({kLooping, kRunning});
      if (layer.has(layer_kind::kLoopContinue)) writes.insert(kRunning);
      Message branch = layer.message(layer_kind::kBranch);
      for (const int side : {field::branch::kIfBranch, field::branch::kElseBranch}) {
        if (branch.has(side)) add(layers_of(branch.bytes(side)), depth + 1);
      }
      if (layer.has(layer_kind::kLoop)) add_loop(layer.message(layer_kind::kLoop), depth + 1);
    }
  }

  /// A `break` or a `continue` inside the loop does not count as a write outside it.
  void add_loop(Message loop, int depth) {
    const bool breaks = writes.contains(kLooping);
    const bool jumps = writes.contains(kRunning);
    ++reads[loop.text(field::loop::kConditionVar)];
    for (const int part : {field::loop::kConditionNetwork, field::loop::kBodyNetwork}) {
      add(layers_of(loop.bytes(part)), depth);
    }
    if (!breaks) writes.erase(kLooping);
    if (!jumps) writes.erase(kRunning);
  }
};

class NetworkLowering {
 public:
  NetworkLowering(Graph& graph, Usage whole, const CustomFunctions& custom)
      : graph_(graph), whole_(std::move(whole)), custom_(custom) {}

  void lower(Layers layers, BlobsByName& blobs) {
    for (size_t i = 0; i < layers.size(); ++i) {
      Message layer(layers[i]);
      const int kind = layer.highest_number();
      if (kind == layer_kind::kLoopBreak || kind == layer_kind::kLoopContinue) {
        require(blobs.contains(kRunning), "a break or a continue lies outside any loop");
        blobs[kRunning] = constant(0);
        if (kind == layer_kind::kLoopBreak) blobs[kLooping] = constant(0);
        return;
      }
      const std::optional<Blob> active = find(blobs, kRunning);
      const std::string name = layer.text(layer_field::kName);
      graph_.name_after(name);
      at_place({.op = fmt::format("layer '{}'", name)}, [&] { lower(layer, kind, blobs); });
      if (active && active->id != blobs[kRunning].id && i + 1 < layers.size()) {
        return branch(is_set(blobs[kRunning]), layers.subspan(i + 1), {}, blobs);
      }
    }
  }

 private:
  static std::optional<Blob> find(const BlobsByName& blobs, const std::string& name) {
    const auto found = blobs.find(name);
    return found != blobs.end() ? std::optional(found->second) : std::nullopt;
  }

  static Blob read(const BlobsByName& blobs, const std::string& name) {
    require(blobs.contains(name), "it reads '{}', which nothing has written", name);
    return blobs.at(name);
  }

  void lower(Message& message, int kind, BlobsByName& blobs) {
    const std::vector<std::string> outputs = message.texts(layer_field::kOutput);
    require(kind > layer_field::kOutput, "it has no kind");
    Layer layer{graph_, message.message(kind), {}, outputs.size(), nullptr};
    for (const std::string& name : message.texts(layer_field::kInput)) {
      layer.inputs.push_back(read(blobs, name));
    }
    if (kind == layer_kind::kLoop) return loop(layer, blobs);
    if (kind == layer_kind::kBranch) {
      return branch(is_set(layer.input()), layers_of(layer.params.bytes(field::branch::kIfBranch)),
                    layers_of(layer.params.bytes(field::branch::kElseBranch)), blobs);
    }
    const Blobs results = kind == layer_kind::kCustom ? lower_custom_layer(layer, message, custom_)
                                                      : lower_layer(kind, std::move(layer));
    for (size_t i = 0; i < outputs.size(); ++i) blobs[outputs[i]] = results[i];
  }

  Blob constant(float number) {
    return graph_.constant(ir::Constant(Tensor::of({1}, {number})), "flag");
  }

  /// A scalar bool.
  Blob is_set(const Blob& flag) {
    const Blob size = graph_.op("abs", {{"x", graph_.with_rank(flag, 0)}});
    return graph_.op("greater", {{"x", size}, {"y", 1e-6F}});
  }

  /// Stands in for a blob that is read later, on a path where nothing writes it.
  Blob zeros_like(Shape shape) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == Shape::kUnknown) shape[axis] = 1;
    }
    return graph_.fill(Sizes(shape), 0);
  }

  /// The names that `part` writes and that matter outside it, or in a later iteration of it.
  std::vector<std::string> results_of(Usage& part, const BlobsByName& before) {
    std::vector<std::string> names;
    for (const std::string& name : part.writes) {
      if (before.contains(name) || whole_.reads[name] > part.reads[name]) names.push_back(name);
    }
    return names;
  }

  void build_in(ir::Block& block, FunctionRef<void()> build) {
    check_limit(Limit::nesting, ++depth_, "branches and loops are nested");
    graph_.build_in(block, build);
    --depth_;
  }

  /// Both branches of a `cond` must return the same type. This makes the sizes on which they differ
  /// unknown, with a full slice whose start depends on the predicate and so cannot be folded.
  Blob with_unknown_sizes(const Blob& x, const Shape& shape, const Blob& predicate) {
    if (x.shape == shape) return x;
    const Blob zeros =
        graph_.op("mul", {{"x", graph_.indices(predicate)}, {"y", Integers(shape.rank(), 0)}});
    return graph_.op("slice_by_size",
                     {{"x", x}, {"begin", zeros}, {"size", Integers(shape.begin(), shape.end())}});
  }

  void add_output(ir::Block& block, const Blob& result) {
    block.outputs.push_back(graph_.op("identity", {{"x", result}}).id);
  }

  void append(ir::Operation op) {
    if (op.outputs.empty()) return;
    op.name = graph_.function()[op.outputs[0]].name;
    graph_.builder().append(std::move(op));
  }

  void branch(const Blob& predicate, Layers if_true, Layers if_false, BlobsByName& blobs) {
    ir::Operation op{.type = "cond", .inputs = {{"pred", {predicate.id}}}, .blocks = {{}, {}}};
    BlobsByName sides[] = {blobs, blobs};
    Usage usage;
    for (const int side : {0, 1}) {
      const Layers layers = side == 0 ? if_true : if_false;
      usage.add(layers);
      build_in(op.blocks[side], [&] { lower(layers, sides[side]); });
    }
    for (const std::string& name : results_of(usage, blobs)) {
      if (!sides[0].contains(name) && !sides[1].contains(name)) continue;
      for (const int side : {0, 1}) {
        if (!sides[side].contains(name))
          sides[side][name] = zeros_like(sides[1 - side][name].shape);
      }
      const Shape shape = common_shape(sides[0][name].shape, sides[1][name].shape);
      for (const int side : {0, 1}) {
        ir::Block& block = op.blocks[side];
        build_in(block, [&] {
          add_output(block, with_unknown_sizes(sides[side][name], shape, predicate));
        });
      }
      blobs[name] = graph_.value(DType::fp32, shape);
      op.outputs.push_back(blobs[name].id);
    }
    append(std::move(op));
  }

  /// Runs the condition's network, and updates `kLooping`. `iterations_left` may be absent.
  void evaluate_condition(Layer& loop, const std::optional<Blob>& iterations_left,
                          BlobsByName& blobs) {
    Blob looping = is_set(blobs[kLooping]);
    if (loop.params.has(field::loop::kConditionVar)) {
      const auto layers = layers_of(loop.params.bytes(field::loop::kConditionNetwork));
      const bool may_have_broken = !graph_.contents(blobs[kLooping]);
      may_have_broken ? branch(looping, layers, {}, blobs) : lower(layers, blobs);
      const Blob wanted = is_set(read(blobs, loop.params.text(field::loop::kConditionVar)));
      looping = graph_.op("logical_and", {{"x", looping}, {"y", wanted}});
    }
    if (iterations_left) {
      const Blob more = graph_.op("greater", {{"x", *iterations_left}, {"y", 0}});
      looping = graph_.op("logical_and", {{"x", looping}, {"y", more}});
    }
    blobs[kLooping] = graph_.with_rank(graph_.cast(looping, DType::fp32), 1);
  }

  std::optional<Blob> limit_of(Layer& loop) {
    if (!loop.inputs.empty()) return graph_.with_rank(graph_.indices(loop.input()), 0);
    const int64_t limit = loop.params.integer(field::loop::kMaxLoopIterations);
    if (limit == 0 && loop.params.has(field::loop::kConditionVar)) return std::nullopt;
    return graph_.with_rank(graph_.integers({limit < 0 ? INT32_MAX : limit}), 0);
  }

  /// Builds a loop whose variables have `shapes`, and returns the blobs after one iteration.
  BlobsByName build_loop(Layer& loop, const std::map<std::string, Shape>& shapes, bool counts,
                         BlobsByName blobs, ir::Operation& op) {
    op.blocks = {{}, {}};
    std::optional<Blob> iterations_left;
    const auto enter = [&](ir::Block& block) {
      for (const auto& [name, shape] : shapes) {
        blobs[name] = graph_.value(DType::fp32, shape);
        block.inputs.push_back(blobs[name].id);
      }
      if (counts) {
        block.inputs.push_back(iterations_left.emplace(graph_.value(DType::int32, {})).id);
      }
    };
    enter(op.blocks[0]);
    build_in(op.blocks[0], [&] { op.blocks[0].outputs = {is_set(blobs[kLooping]).id}; });
    enter(op.blocks[1]);
    build_in(op.blocks[1], [&] {
      blobs[kLooping] = constant(1);
      blobs[kRunning] = constant(1);
      lower(layers_of(loop.params.bytes(field::loop::kBodyNetwork)), blobs);
      if (iterations_left) iterations_left = graph_.op("sub", {{"x", *iterations_left}, {"y", 1}});
      evaluate_condition(loop, iterations_left, blobs);
      for (const auto& variable : shapes) add_output(op.blocks[1], blobs[variable.first]);
      if (iterations_left) op.blocks[1].outputs.push_back(iterations_left->id);
    });
    return blobs;
  }

  void loop(Layer& loop, BlobsByName& outer) {
    BlobsByName blobs = outer;
    const std::optional<Blob> limit = limit_of(loop);
    blobs[kLooping] = constant(1);
    evaluate_condition(loop, limit, blobs);
    Usage usage;
    usage.add_loop(loop.params, 0);
    usage.writes.insert(kLooping);
    const std::vector<std::string> names = results_of(usage, blobs);

    // Start from the shapes on entry, and make unknown each size that an iteration changes.
    ir::Operation op{.type = "while_loop"};
    std::map<std::string, Shape> shapes;
    for (const std::string& name : names) {
      if (blobs.contains(name)) shapes[name] = blobs[name].shape;
    }
    for (std::map<std::string, Shape> tried; tried != shapes;) {
      tried = shapes;
      BlobsByName after = build_loop(loop, tried, limit.has_value(), blobs, op);
      for (const std::string& name : names) {
        if (!after.contains(name)) continue;
        if (!blobs.contains(name)) {
          blobs[name] = zeros_like(after[name].shape);
          shapes[name] = blobs[name].shape;
        }
        shapes[name] = common_shape(shapes[name], after[name].shape);
      }
    }

    op.inputs = {{"loop_vars", {}}};
    for (const auto& [name, shape] : shapes) {
      op.inputs[0].values.push_back(blobs[name].id);
      const Blob result = graph_.value(DType::fp32, shape);
      op.outputs.push_back(result.id);
      if (name != kLooping) outer[name] = result;
    }
    if (limit) {
      op.inputs[0].values.push_back(limit->id);
      op.outputs.push_back(graph_.value(DType::int32, {}).id);
    }
    append(std::move(op));
  }

  Graph& graph_;
  Usage whole_;
  const CustomFunctions& custom_;
  int depth_ = 0;
};

}  // namespace

void lower_layers(std::string_view network, const std::vector<std::string>& results,
                  const CustomFunctions& custom, Graph& graph, BlobsByName& blobs) {
  const std::vector<std::string_view> layers = layers_of(network);
  Usage usage;
  usage.add(layers);
  for (const std::string& name : results) ++usage.reads[name];
  NetworkLowering(graph, std::move(usage), custom).lower(layers, blobs);
}

std::string last_output_of(std::string_view network) {
  std::string last;
  for (const std::string_view layer : layers_of(network)) {
    const std::vector<std::string> outputs = Message(layer).texts(layer_field::kOutput);
    if (!outputs.empty()) last = outputs[0];
  }
  return last;
}

}  // namespace russet::formats::nn
