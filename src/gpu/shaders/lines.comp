#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// Reductions, softmax and norms. A workgroup takes one line: the inner grid, of `depth` elements.
// Where the result has kX's shape, the accesses of kW give its positions.

#include "epilogue.glsl"
#include "workgroup.glsl"

layout(local_size_x = kThreads) in;

#define FOR_OWN(i) for (int i = int(gl_LocalInvocationIndex); i < p.depth; i += kThreads)

void main() {
  if (workgroup() >= p.count) return;
  const int start = outer_place(kX, workgroup());
  const bool is_extreme = variant == kMaximum || variant == kMinimum || variant == kSoftmax;
  const float direction = variant == kMinimum ? -1.0 : 1.0;
  float centre = is_extreme ? -INFINITY : 0.0;
  FOR_OWN(i) {
    const float x = load(kX, start + inner_place(kX, i));
    centre = is_extreme ? larger(centre, direction * x) : centre + (variant == kSumOfSquares ? x * x : x);
  }
  if (is_extreme) {
    const float nan = workgroup_sum(isnan(centre) ? centre : 0.0);
    centre = larger(direction * workgroup_max(centre), isnan(nan) ? nan : -INFINITY);
  } else {
    centre = workgroup_sum(centre);
  }
  if (variant < kSoftmax) {
    if (gl_LocalInvocationIndex == 0) finish(workgroup(), centre);
    return;
  }

  if (variant == kStandardize) centre /= float(p.depth);
  float total = 0.0;
  FOR_OWN(i) {
    const float x = load(kX, start + inner_place(kX, i)) - centre;
    total += variant == kSoftmax ? exp(x) : x * x;
  }
  total = workgroup_sum(total);
  if (variant == kStandardize) total = sqrt(total / float(p.depth) + p.number);
  const int first = outer_place(kW, workgroup());
  FOR_OWN(i) {
    const float x = load(kX, start + inner_place(kX, i)) - centre;
    finish(first + inner_place(kW, i), (variant == kSoftmax ? exp(x) : x) / total);
  }
}
