#version 450
// For each of the result's rows and then its columns, kExtra has two sources and the weight of the
// second. With a variant of 0, only the first counts. A thread makes one element.

#include "epilogue.glsl"

layout(local_size_x = kThreads) in;

float along_row(int start, int row_entry, int column_entry) {
  const int first = start + int(input2[row_entry]) * p.inners[kX].strides[0];
  const float low = load(kX, first + int(input2[column_entry]) * p.inners[kX].strides[1]);
  if (variant == 0) return low;
  const float high = load(kX, first + int(input2[column_entry + 1]) * p.inners[kX].strides[1]);
  const float weight = uintBitsToFloat(input2[column_entry + 2]);
  return low * (1.0 - weight) + high * weight;
}

void main() {
  const int index = workgroup() * kThreads + int(gl_LocalInvocationIndex);
  if (index >= p.count) return;
  const int start = outer_place(kX, index / (p.rows * p.columns));
  const int row_entry = 3 * (index / p.columns % p.rows);
  const int column_entry = 3 * (p.rows + index % p.columns);
  float result = along_row(start, row_entry, column_entry);
  if (variant != 0) {
    const float weight = uintBitsToFloat(input2[row_entry + 2]);
    result = result * (1.0 - weight) + along_row(start, row_entry + 1, column_entry) * weight;
  }
  finish(index, result);
}
