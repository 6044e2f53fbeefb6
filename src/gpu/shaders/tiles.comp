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
  const Tile tile = tile_of_workgroup();

  // Neighbouring threads take what lies side by side in memory.
  const int thread = int(gl_LocalInvocationIndex);
  const int own_row = variant == kMatrices ? thread / kSide : thread % kSide;
  const int own_column = variant == kMatrices ? thread % kSide : thread / kSide;

  mat4 sums = mat4(0.0);
  for (int first = 0; first < p.depth; first += kSide) {
    for (int at = thread; at < kSide * kTile; at += kTileThreads) {
      const int row = variant == kMatrices ? at / kSide : at % kTile;
      const int k = variant == kMatrices ? at % kSide : at / kTile;
      lefts[k][row] = left_in(tile, row, first + k);
      rights[at % kSide][at / kSide] = right_in(tile, first + at % kSide, at / kSide);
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
    finish_in(tile, own_row + i % kEach * kSide, own_column + i / kEach * kSide, sums[i / kEach][i % kEach]);
  }
}
