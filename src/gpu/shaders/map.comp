#version 450
// Copies kX through the epilogue. A thread makes one element.

#include "epilogue.glsl"

layout(local_size_x = kThreads) in;

void main() {
  const int index = workgroup() * kThreads + int(gl_LocalInvocationIndex);
  if (index < p.count) finish(index, fetch(kX, outer_place(kX, index)));
}
