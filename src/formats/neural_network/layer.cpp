#include "formats/neural_network/layer.h"

#include <algorithm>

#include "base/fail.h"
#include "formats/neural_network/weights.h"

namespace russet::formats::nn {
namespace {

const LayerKind& kind_of(int field) {
  for (const auto family :
       {convolution_layers, dense_layers, elementwise_layers, generation_layers, indexing_layers,
        recurrent_layers, reduction_layers, reshaping_layers}) {
    for (const LayerKind& kind : family()) {
      if (kind.field == field) return kind;
    }
  }
  fail(ErrorCode::unsupported, "it is of the unknown kind {}", field);
}

/// Reduces inputs of rank 5 to rank 4, if at least one got its leading axis from with_rank() and
/// every input allows it. Returns whether it did.
bool drop_sequence_axis(Layer& layer) {
  bool raised = false;
  for (const Blob& x : layer.inputs) {
    if (x.rank() > 5 || (x.rank() == 5 && x.shape[0] != 1)) return false;
    raised |= x.rank() == 5 && layer.graph.has_added_axes(x);
  }
  if (!raised) return false;
  for (Blob& x : layer.inputs) x = layer.graph.with_rank(x, std::min(x.rank(), 4));
  return true;
}

}  // namespace

const Blob& Layer::input(size_t index) const {
  require(index < inputs.size(), "it has {} inputs, but needs {}", inputs.size(), index + 1);
  return inputs[index];
}

Tensor Layer::constant_input(size_t index, std::string_view role) const {
  const std::optional<Tensor> contents = graph.contents(input(index));
  if (!contents || contents->count() == 0) {
    fail(ErrorCode::unsupported, "an ML Program needs a constant for its {}", role);
  }
  return contents->reshaped({contents->count()});
}

int64_t Layer::integer_or(int field, int64_t fallback) {
  const int64_t value = params.integer(field);
  return value != 0 ? value : fallback;
}

float Layer::real_or(int field, float fallback) {
  const float value = params.fp32(field);
  return value != 0 ? value : fallback;
}

Integers Layer::pair_or(int field, int64_t fallback) {
  Integers values = params.integers(field);
  if (values.empty()) return {fallback, fallback};
  require(values.size() == 2, "it has {} values for a height and a width", values.size());
  return values;
}

Shape Layer::shape(int field) {
  const Shape sizes(params.integers(field));
  require(sizes.is_fixed(), "it has a negative size");
  return sizes;
}

Blob Layer::dense(int field, const Shape& shape, std::string_view role) {
  return graph.constant(ir::Constant(Weights(params.message(field), shape).decoded()), role);
}

const char* enum_name(int64_t code, std::initializer_list<EnumName> names) {
  for (const EnumName& entry : names) {
    if (entry.code == code) return entry.name;
  }
  fail(ErrorCode::bad_model, "it has the unknown mode {}", code);
}

Integers borders_of(Message amounts) {
  using enum field::edge_sizes::Field;
  Integers borders;
  for (const std::string_view encoded : amounts.repeated(field::border_amounts::kBorderAmounts)) {
    Message edges(encoded);
    borders.insert(borders.end(), {edges.integer(kStartEdgeSize), edges.integer(kEndEdgeSize)});
  }
  if (borders.empty()) borders.resize(4);
  require(borders.size() == 4, "it has borders for {} axes, not 2", borders.size() / 2);
  return borders;
}

Results::Results(const Blob& blob) : blobs{blob} {}

Results::Results(Blobs all) : blobs(std::move(all)) {}

Blobs lower_layer(int kind, Layer layer) {
  const LayerKind& row = kind_of(kind);
  layer.op = row.op;
  const bool dropped = row.axes == LayerKind::from_end && drop_sequence_axis(layer);
  Blobs results = row.lower(layer).blobs;
  require(layer.output_count <= results.size(), "it has {} outputs, but gives {}",
          layer.output_count, results.size());
  for (Blob& y : results) {
    y = layer.graph.cast(y, DType::fp32);
    y = layer.graph.with_rank(y, std::max(y.rank(), dropped ? 5 : 1));
  }
  return results;
}

}  // namespace russet::formats::nn
