#include "data/made_up.h"

#include "base/fail.h"
#include "ir/image.h"

namespace russet::data {
namespace {

/// Numbers spread evenly over [low, low + width).
Tensor noise(const Shape& shape, float low, float width, uint64_t& state) {
  Tensor tensor(DType::fp32, shape);
  for (float& value : tensor.mutable_values<float>()) {
    state = state * 6364136223846793005U + 1442695040888963407U;  // Knuth's 64-bit generator.
    value = low + width * static_cast<float>(state >> 40U) * 0x1p-24F;
  }
  return tensor;
}

Tensor integer_noise(const Shape& shape, const Spread& spread, uint64_t& state) {
  Tensor tensor = noise(shape, 0, static_cast<float>(spread.integers), state).as(DType::int32);
  for (int32_t& value : tensor.mutable_values<int32_t>()) value += spread.least_integer;
  return tensor;
}

Feature make_up(const FeatureDescription& input, const Spread& spread, uint64_t& state) {
  switch (input.kind) {
    case FeatureKind::array:
      return is_float(input.dtype)
                 ? noise(input.shape, spread.least_float, spread.float_width, state)
                 : integer_noise(input.shape, spread, state);
    case FeatureKind::image: {
      Shape shape = input.shape;
      shape.push_back(ir::channels_of(input.color_space));
      return Image{noise(shape, 0, 256, state).as(DType::uint8)};
    }
    case FeatureKind::int64: return int64_t{1};
    case FeatureKind::real: return 0.5;
    default: fail(ErrorCode::bad_argument, "the input '{}' needs a sample; give data", input.name);
  }
}

}  // namespace

Features made_up_inputs(const Interface& interface, uint32_t seed, const Spread& spread) {
  uint64_t state = seed;
  Features inputs;
  for (const FeatureDescription& input : interface.inputs) {
    if (!input.optional) inputs.emplace(input.name, make_up(input, spread, state));
  }
  return inputs;
}

std::vector<Sample> made_up_samples(const Description& description) {
  constexpr Spread kSpreads[] = {
      {}, {.least_integer = 0, .integers = 2}, {-1, 2, 0, 8}, {-2, 4, -9, 19}};
  std::vector<Sample> samples;
  for (const Interface& interface : description.interfaces) {
    for (const Spread& spread : kSpreads) {
      const auto number = static_cast<uint32_t>(samples.size() + 1);
      samples.push_back(
          {fmt::format("made-up sample {}", number), made_up_inputs(interface, number, spread)});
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
