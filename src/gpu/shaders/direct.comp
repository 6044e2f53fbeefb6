#version 450
// Products too narrow for tiles, such as depthwise convolutions. A thread makes one element.

#include "epilogue.glsl"
#include "factors.glsl"

layout(local_size_x = kThreads) in;

void main() {
  const int index = workgroup() * kThreads + int(gl_LocalInvocationIndex);
  if (index >= p.count) return;
  int matrix, row, column;
  split_position(index, matrix, row, column);
  const int left_start = outer_place(kX, matrix);
  const int right_start = outer_place(kW, matrix);
  float sum = 0.0;
  for (int k = 0; k < p.depth; ++k) {
    sum += left_factor(left_start, row, k) * right_factor(right_start, k, column);
  }
  finish(index, sum);
}
