#pragma once

#include <cstdint>

#include "russet/description.h"
#include "russet/feature.h"
#include "russet/samples.h"

namespace russet::data {

/// The ranges of the random values in made-up arrays. By default floats are in [0, 1), and integers
/// are 1, which is a valid token, length and mask.
struct ValueRanges {
  float float_min = 0;
  float float_width = 1;
  int integer_min = 1;
  int integer_count = 1;
};

/// The required inputs in their default shapes, for when there are no samples. Pixels take any
/// value.
Features made_up_inputs(const Interface& interface, uint32_t seed = 1,
                        const ValueRanges& ranges = {});

/// A few for each function: first with small positive values, which nearly any model takes, then
/// with both signs.
std::vector<Sample> made_up_samples(const Description& description);

/// The inputs of the first sample, or made-up ones if `samples` is null.
Features first_or_made_up_inputs(const Interface& interface, SampleSource* samples);

}  // namespace russet::data
