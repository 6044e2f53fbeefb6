#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// Long products with few rows. A workgroup makes one element.

#include "epilogue.glsl"
#include "factors.glsl"
#include "workgroup.glsl"

layout(local_size_x = kThreads) in;

void main() {
  if (workgroup() >= p.count) return;
  int matrix, row, column;
  split_position(workgroup(), matrix, row, column);
  const int left_start = outer_place(kX, matrix);
  const int right_start = outer_place(kW, matrix);
  float sum = 0.0;
  for (int k = int(gl_LocalInvocationIndex); k < p.depth; k += kThreads) {
    sum += left_factor(left_start, row, k) * right_factor(right_start, k, column);
  }
  sum = workgroup_sum(sum);
  if (gl_LocalInvocationIndex == 0) finish(workgroup(), sum);
}
