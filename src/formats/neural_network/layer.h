#pragma once

#include <span>

#include "formats/neural_network/graph.h"
#include "formats/neural_network/schema.h"
#include "formats/protobuf.h"
#include "russet/custom.h"

// Each file in layers/ lowers one family of layers. Its table names each layer by its field in
// NeuralNetworkLayer.

namespace russet::formats::nn {

namespace layer_kind = field::neural_network_layer;

/// One layer, as its lowering reads it. Whatever is missing or malformed throws.
class Layer {
 public:
  Graph& graph;
  Message params;
  Blobs inputs;
  size_t output_count;
  /// From the layer's row in its table.
  const char* op;

  const Blob& input(size_t index = 0) const;
  /// An input that the ML Program's op needs as a constant.
  Tensor constant_input(size_t index, std::string_view role) const;

  bool flag(int field) { return params.integer(field) != 0; }
  /// These give `fallback` for a field that is absent or zero.
  int64_t integer_or(int field, int64_t fallback);
  float real_or(int field, float fallback);
  /// Two numbers: for the height, and for the width.
  Integers pair_or(int field, int64_t fallback);
  /// The sizes in a repeated field.
  Shape shape(int field);
  /// Decodes small weights, such as a bias, into an fp32 constant.
  Blob dense(int field, const Shape& shape, std::string_view role);
};

struct EnumName {
  int code;
  const char* name;
};

/// The name that `names` gives to a value of an enum. Throws if it gives none.
const char* enum_name(int64_t code, std::initializer_list<EnumName> names);

/// The top, bottom, left and right of a BorderAmounts message.
Integers borders_of(Message amounts);

/// A layer's outputs. Results that are not floats, or are scalars, are converted afterwards.
struct Results {
  Results(const Blob& blob);  // NOLINT(google-explicit-constructor)
  Results(Blobs all);         // NOLINT(google-explicit-constructor)
  Blobs blobs;
};

struct LayerKind {
  /// `from_end` marks a layer that counts axes from the end and keeps the rank, so leading axes of
  /// size 1 do not affect it. It gets its inputs without the axis that the rank-5 mapping adds,
  /// since the expand_dims and squeeze for it would prevent fusion. An `exact` layer gets them as
  /// they are.
  enum Axes { exact, from_end };

  int field;
  Axes axes;
  Results (*lower)(Layer&);
  /// The op, for a lowering that serves several layers.
  const char* op = nullptr;
};

std::span<const LayerKind> convolution_layers();
std::span<const LayerKind> dense_layers();
std::span<const LayerKind> elementwise_layers();
std::span<const LayerKind> generation_layers();
std::span<const LayerKind> indexing_layers();
std::span<const LayerKind> recurrent_layers();
std::span<const LayerKind> reduction_layers();
std::span<const LayerKind> reshaping_layers();

/// Throws unless `custom` has a function for it. `whole` is the NeuralNetworkLayer.
Blobs lower_custom_layer(Layer& layer, Message& whole, const CustomFunctions& custom);

/// Lowers any other layer but those of control flow. `kind` is the field that holds its parameters.
Blobs lower_layer(int kind, Layer layer);

}  // namespace russet::formats::nn
