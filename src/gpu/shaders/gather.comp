#version 450
// From kW, as [outer, depth, columns], picks the `rows` indices of kX. A thread makes one element.

#include "epilogue.glsl"

layout(local_size_x = kThreads) in;
// Whether an index was out of range, and one that was.
layout(binding = kFaultBinding) buffer Fault { int fault[2]; };

void main() {
  const int index = workgroup() * kThreads + int(gl_LocalInvocationIndex);
  if (index >= p.count) return;
  const int given = int(fetch(kX, outer_place(kX, index / p.columns % p.rows)));
  int pick = given < 0 && variant == kWrapsIndices ? given + p.depth : given;
  if (pick < 0 || pick >= p.depth) {
    if (atomicExchange(fault[0], 1) == 0) fault[1] = given;
    pick = 0;
  }
  const int row = index / (p.columns * p.rows) * p.depth + pick;
  finish(index, fetch(kW, p.outers[kW].offset + row * p.columns + index % p.columns));
}
