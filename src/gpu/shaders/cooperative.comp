#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
// As tiles.comp, for factors that fp16 holds exactly. Each subgroup makes some blocks of the tile.

#include "epilogue.glsl"
#include "factors.glsl"

layout(local_size_x = kTileThreads) in;
layout(constant_id = 11) const int block_rows = 16;
layout(constant_id = 12) const int block_columns = 16;
layout(constant_id = 13) const int block_depth = 16;
layout(constant_id = 14) const int subgroups = 8;

const int blocks_across = kTile / block_columns;
const int own_blocks = kTile / block_rows * blocks_across / subgroups;
// The padding spreads rows over the banks, and keeps them on 16-byte boundaries.
const int kPitch = kCooperativeDepth + 8;

shared float16_t lefts[kTile * kPitch];
shared float16_t rights[kTile * kPitch];
shared float tile[kTile * kTile];

float16_t narrowed(float x) { return unpackFloat2x16(to_half(x)).x; }
int row_of(int block) { return (int(gl_SubgroupID) * own_blocks + block) / blocks_across * block_rows; }
int column_of(int block) { return (int(gl_SubgroupID) * own_blocks + block) % blocks_across * block_columns; }

void main() {
  if (workgroup() >= p.count) return;
  const Tile own = tile_of_workgroup();
  const int thread = int(gl_LocalInvocationIndex);

  coopmat<float, gl_ScopeSubgroup, block_rows, block_columns, gl_MatrixUseAccumulator> sums[own_blocks];
  [[unroll]] for (int i = 0; i < own_blocks; ++i) {
    sums[i] = coopmat<float, gl_ScopeSubgroup, block_rows, block_columns, gl_MatrixUseAccumulator>(0.0);
  }
  for (int first = 0; first < p.depth; first += kCooperativeDepth) {
    for (int at = thread; at < kCooperativeDepth * kTile; at += kTileThreads) {
      const int row = variant == kMatrices ? at / kCooperativeDepth : at % kTile;
      const int k = variant == kMatrices ? at % kCooperativeDepth : at / kTile;
      lefts[row * kPitch + k] = narrowed(left_in(own, row, first + k));
      const int column = at / kCooperativeDepth;
      const int j = at % kCooperativeDepth;
      rights[column * kPitch + j] = narrowed(right_in(own, first + j, column));
    }
    barrier();
    [[unroll]] for (int k = 0; k < kCooperativeDepth; k += block_depth) {
      [[unroll]] for (int i = 0; i < own_blocks; ++i) {
        coopmat<float16_t, gl_ScopeSubgroup, block_rows, block_depth, gl_MatrixUseA> left;
        coopmat<float16_t, gl_ScopeSubgroup, block_depth, block_columns, gl_MatrixUseB> right;
        coopMatLoad(left, lefts, row_of(i) * kPitch + k, kPitch, gl_CooperativeMatrixLayoutRowMajor);
        coopMatLoad(right, rights, column_of(i) * kPitch + k, kPitch, gl_CooperativeMatrixLayoutColumnMajor);
        sums[i] = coopMatMulAdd(left, right, sums[i]);
      }
    }
    barrier();
  }
  [[unroll]] for (int i = 0; i < own_blocks; ++i) {
    coopMatStore(sums[i], tile, row_of(i) * kTile + column_of(i), kTile, gl_CooperativeMatrixLayoutRowMajor);
  }
  barrier();
  [[dont_unroll]] for (int at = thread; at < kTile * kTile; at += kTileThreads) {
    const int row = variant == kMatrices ? at / kTile : at % kTile;
    const int column = variant == kMatrices ? at % kTile : at / kTile;
    finish_in(own, row, column, tile[row * kTile + column]);
  }
}
