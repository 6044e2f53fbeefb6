#version 450
// The outer grid counts planes, and the rows are a plane's results. A thread makes one.

#include "epilogue.glsl"
#include "factors.glsl"

layout(local_size_x = kThreads) in;

void main() {
  const int index = workgroup() * kThreads + int(gl_LocalInvocationIndex);
  if (index >= p.count) return;
  const int start = outer_place(kX, index / p.rows);
  float total = variant == kMaximum ? -INFINITY : 0.0;
  int inside = 0;
  for (int tap = 0; tap < p.taps; ++tap) {
    int place = start;
    if (!find_tap(index % p.rows, tap, false, place)) continue;
    const float x = load(kX, place);
    total = variant == kMaximum ? larger(total, x) : total + (variant == kSumOfSquares ? x * x : x);
    ++inside;
  }
  finish(index, variant == kInnerMean ? total / float(max(inside, 1)) : total);
}
