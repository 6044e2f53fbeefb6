#version 450
// Adds kX to a summary, which starts as zeros: see parameters.h. There are `rows` channels, each in
// runs of `columns` elements, and their part starts at `depth`. A thread takes one element.

#include "tensors.glsl"

layout(local_size_x = kThreads) in;

// The bits of sizes are ordered as the sizes are.
void widen(int place, uint size) {
  if (size > results[place]) atomicMax(results[place], size);
}

void main() {
  const int index = workgroup() * kThreads + int(gl_LocalInvocationIndex);
  if (index >= p.count) return;
  const uint bits = fetch(kX, outer_place(kX, index));
  const uint size = bits & 0x7FFFFFFFu;
  const int side = int(bits >> 31);
  const int channel = index / p.columns % max(p.rows, 1);
  if (variant == kCountsChannels) {
    const int top = max(int(max(results[kSizes], results[kSizes + 1]) >> 21), kChannelBins);
    const int bin = clamp(top - int(size >> 21), 0, kChannelBins - 1);
    atomicAdd(results[p.depth + (2 + side * kChannelBins + bin) * p.rows + channel], 1u);
    return;
  }
  if (variant == kCountsBits && size != 0u) atomicAdd(results[kHistogram + int(bits >> 16)], 1u);
  if (size >= 0x7F800000u) {
    widen(size == 0x7F800000u ? kHasInfinity : kHasNan, 1u);
    return;
  }
  widen(kSizes + side, size);
  if (p.rows > 0) widen(p.depth + side * p.rows + channel, size);
}
