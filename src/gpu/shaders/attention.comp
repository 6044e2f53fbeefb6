#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// A workgroup takes one query, kX, through the `rows` of the keys, kW, and of the values, kExtra. It
// holds only kThreads scores at a time, and rescales its sums as their maximum rises.

#include "epilogue.glsl"
#include "workgroup.glsl"

layout(local_size_x = kThreads) in;

shared float weights[kThreads];

float score_of(int query, int keys, int masks, int row) {
  float score = 0.0;
  for (int k = 0; k < p.depth; ++k) {
    score += load(kX, query + k * p.inners[kX].strides[1]) *
             load(kW, keys + row * p.inners[kW].strides[0] + k * p.inners[kW].strides[1]);
  }
  score *= p.number;
  if (variant == kUnmasked) return score;
  const uint mask = fetch(kMask, masks + row * p.inners[kMask].strides[1]);
  return variant == kAddedMask ? score + uintBitsToFloat(mask) : (mask != 0u ? score : -INFINITY);
}

void main() {
  if (workgroup() >= p.count) return;
  const int thread = int(gl_LocalInvocationIndex);
  const int query = outer_place(kX, workgroup());
  const int keys = outer_place(kW, workgroup());
  const int values = outer_place(kExtra, workgroup());
  const int masks = outer_place(kMask, workgroup());
  float highest = -INFINITY;
  float total = 0.0;
  vec4 sums = vec4(0.0);
  for (int first = 0; first < p.rows; first += kThreads) {
    const float score = first + thread < p.rows ? score_of(query, keys, masks, first + thread) : -INFINITY;
    const float raised = max(highest, workgroup_max(score));
    // While every key is masked, there is nothing to subtract.
    const float centre = raised == -INFINITY ? 0.0 : raised;
    const float shrink = exp(highest - centre);
    highest = raised;
    weights[thread] = exp(score - centre);
    total = total * shrink + workgroup_sum(weights[thread]);
    sums *= shrink;
    for (int i = 0; i < kSumsPerThread; ++i) {
      const int column = thread + i * kThreads;
      for (int row = first; column < p.columns && row < min(first + kThreads, p.rows); ++row) {
        const int place = row * p.inners[kExtra].strides[0] + column * p.inners[kExtra].strides[1];
        sums[i] += weights[row - first] * load(kExtra, values + place);
      }
    }
  }
  for (int column = thread; column < p.columns; column += kThreads) {
    finish(workgroup() * p.columns + column, sums[column / kThreads] / total);
  }
}
