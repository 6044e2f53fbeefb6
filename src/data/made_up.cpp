#include "data/made_up.h"

#include "base/fail.h"
#include "ir/image.h"

namespace russet::data {
namespace {

/// Uniform random numbers in [low, low + width).
Tensor random_floats(const Shape& shape, float low, float width, uint64_t& state) {
  Tensor tensor(DType::fp32, shape);
  for (float& value : tensor.mutable_values<float>()) {
    state = state * 6364136223846793005U + 1442695040888963407U;  // Knuth's 64-bit LCG.
    value = low + width * static_cast<float>(state >> 40U) * 0x1p-24F;
  }
  return tensor;
}

Tensor random_integers(const Shape& shape, const ValueRanges& ranges, uint64_t& state) {
  Tensor tensor =
      random_floats(shape, 0, static_cast<float>(ranges.integer_count), state).as(DType::int32);
  for (int32_t& value : tensor.mutable_values<int32_t>()) value += ranges.integer_min;
  return tensor;
}

Feature random_feature(const FeatureDescription& input, const ValueRanges& ranges,
                       uint64_t& state) {
  switch (input.kind) {
    case FeatureKind::array:
      return is_float(input.dtype)
                 ? random_floats(input.shape, ranges.float_min, ranges.float_width, state)
                 : random_integers(input.shape, ranges, state);
    case FeatureKind::image: {
      Shape shape = input.shape;
      shape.push_back(ir::channels_of(input.color_space));
      return Image{random_floats(shape, 0, 256, state).as(DType::uint8)};
    }
    case FeatureKind::int64: return int64_t{1};
    case FeatureKind::real: return 0.5;
    default: fail(ErrorCode::bad_argument, "the input '{}' needs a sample; give data", input.name);
  }
}

}  // namespace

Features made_up_inputs(const Interface& interface, uint32_t seed, const ValueRanges& ranges) {
  uint64_t state = seed;
  Features inputs;
  for (const FeatureDescription& input : interface.inputs) {
    if (!input.optional) inputs.emplace(input.name, random_feature(input, ranges, state));
  }
  return inputs;
}

std::vector<Sample> made_up_samples(const Description& description) {
  constexpr ValueRanges kRanges[] = {
      {}, {.integer_min = 0, .integer_count = 2}, {-1, 2, 0, 8}, {-2, 4, -9, 19}};
  std::vector<Sample> samples;
  for (const Interface& interface : description.interfaces) {
    for (const ValueRanges& ranges : kRanges) {
      const auto number = static_cast<uint32_t>(samples.size() + 1);
      samples.push_back(
          {fmt::format("made-up sample {}", number), made_up_inputs(interface, number, ranges)});
    }
  }
  return samples;
}

Features first_or_made_up_inputs(const Interface& interface, SampleSource* samples) {
  if (samples == nullptr) return made_up_inputs(interface);
  samples->prepare(interface);
  std::optional<Sample> sample = samples->next();
  if (!sample) fail(ErrorCode::bad_data, "there are no samples");
  return std::move(sample->inputs);
}

}  // namespace russet::data
