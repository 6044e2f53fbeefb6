#version 450
#extension GL_EXT_control_flow_attributes : require
// Products and convolutions. A workgroup makes a tile, and each thread 4 x 4 of its elements.

#include "epilogue.glsl"
#include "factors.glsl"

layout(local_size_x = kTileThreads) in;

const int kSide = 16;
const int kEach = kTile / kSide;
// The extra column spreads a row over the banks.
shared float lefts[kSide][kTile + 1];
shared float rights[kSide][kTile + 1];

void main() {
  if (workgroup() >= p.count) return;
  const int down = (p.rows + kTile - 1) / kTile;
  const int across = (p.columns + kTile - 1) / kTile;
  const int matrix = workgroup() / (down * across);
  const int first_row = workgroup() / across % down * kTile;
  const int first_column = workgroup() % across * kTile;
  const int left_start = outer_place(kX, matrix);
  const int right_start = outer_place(kW, matrix);

  // Neighbouring threads take what lies side by side in memory.
  const int thread = int(gl_LocalInvocationIndex);
  const int own_row = variant == kMatrices ? thread / kSide : thread % kSide;
  const int own_column = variant == kMatrices ? thread % kSide : thread / kSide;

  mat4 sums = mat4(0.0);
  for (int first = 0; first < p.depth; first += kSide) {
    for (int at = thread; at < kSide * kTile; at += kTileThreads) {
      const int row = variant == kMatrices ? at / kSide : at % kTile;
      const int k = variant == kMatrices ? at % kSide : at / kTile;
      const bool has_left = first_row + row < p.rows && first + k < p.depth;
      lefts[k][row] = has_left ? left_factor(left_start, first_row + row, first + k) : 0.0;
      const int column = at / kSide;
      const int j = at % kSide;
      const bool has_right = first_column + column < p.columns && first + j < p.depth;
      rights[j][column] = has_right ? right_factor(right_start, first + j, first_column + column) : 0.0;
    }
    barrier();
    for (int k = 0; k < kSide; ++k) {
      vec4 left;
      vec4 right;
      for (int i = 0; i < kEach; ++i) {
        left[i] = lefts[k][own_row + i * kSide];
        right[i] = rights[k][own_column + i * kSide];
      }
      sums += outerProduct(left, right);
    }
    barrier();
  }
  [[dont_unroll]] for (int i = 0; i < kEach * kEach; ++i) {
    const int row = first_row + own_row + i % kEach * kSide;
    const int column = first_column + own_column + i / kEach * kSide;
    if (row < p.rows && column < p.columns) {
      finish(position_of(matrix, row, column), sums[i / kEach][i % kEach]);
    }
  }
}
