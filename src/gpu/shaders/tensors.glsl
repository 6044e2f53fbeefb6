// The bindings that every shader has, and how they are read and written. Values travel as words.

#extension GL_EXT_scalar_block_layout : require

#include "parameters.h"

layout(constant_id = 0) const int variant = 0;
layout(constant_id = 1) const int result_storage = kWords;
// Two bits for each input.
layout(constant_id = 2) const int input_storages = 0;

layout(binding = 0) readonly buffer Input0 { uint input0[]; };
layout(binding = 1) readonly buffer Input1 { uint input1[]; };
layout(binding = 2) readonly buffer Input2 { uint input2[]; };
layout(binding = 3) readonly buffer Input3 { uint input3[]; };
layout(binding = 4) readonly buffer Input4 { uint input4[]; };
layout(binding = 5) readonly buffer Input5 { uint input5[]; };
layout(binding = 6) readonly buffer Input6 { uint input6[]; };
layout(binding = kResultBinding) buffer Result { uint results[]; };
layout(binding = kParametersBinding, std430) uniform Settings { Parameters p; };

#define INFINITY uintBitsToFloat(0x7F800000u)

// Workgroups come in two dimensions, since one may be too short.
int workgroup() { return int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x); }

// Sets `place` to where the row-major position `index` of a grid lies.
#define LOCATE(place, grid, access, index)                        \
  int place = access.offset;                                      \
  for (int axis = grid.rank - 1, rest = index; axis >= 0; --axis) { \
    const int size = grid.sizes[axis];                            \
    const int above = rest / size;                                \
    place += (rest - above * size) * access.strides[axis];        \
    rest = above;                                                 \
  }

int outer_place(int which, int index) {
  LOCATE(place, p.outer, p.outers[which], index)
  return place;
}

int inner_place(int which, int index) {
  LOCATE(place, p.inner, p.inners[which], index)
  return place;
}

// To the nearest, with ties to even. Vulkan leaves the rounding of packHalf2x16 open.
float round_to_half(float x) {
  const uint bits = floatBitsToUint(x);
  const uint size = bits & 0x7FFFFFFFu;
  uint rounded = (size + 0xFFFu + ((size >> 13) & 1u)) & ~0x1FFFu;
  if (size < 0x38800000u) rounded = floatBitsToUint(roundEven(abs(x) * 16777216.0) / 16777216.0);
  if (size >= 0x477FF000u) rounded = size > 0x7F800000u ? 0x7FC00000u : 0x7F800000u;
  return uintBitsToFloat(rounded | (bits & 0x80000000u));
}

// These two are spelled out, since a device may flush the subnormals of its own conversions.
float from_half(uint bits) {
  const uint size = bits & 0x7FFFu;
  uint wide = (size << 13) + (size >= 0x7C00u ? 0x70000000u : 0x38000000u);
  if (size < 0x400u) wide = floatBitsToUint(float(size) / 16777216.0);
  return uintBitsToFloat(wide | (bits & 0x8000u) << 16);
}

uint to_half(float x) {
  const uint bits = floatBitsToUint(round_to_half(x));
  const uint size = bits & 0x7FFFFFFFu;
  uint narrow = (size - (size >= 0x7F800000u ? 0x70000000u : 0x38000000u)) >> 13;
  if (size < 0x38800000u) narrow = uint(uintBitsToFloat(size) * 16777216.0);
  return narrow | (bits >> 16 & 0x8000u);
}

uint word_of(int which, int index) {
  switch (which) {
    case 0: return input0[index];
    case 1: return input1[index];
    case 2: return input2[index];
    case 3: return input3[index];
    case 4: return input4[index];
    case 5: return input5[index];
    default: return input6[index];
  }
}

float decoded(int index) {
  // The codes are one stream of bits, and 32 of them fill whole words.
  const int bits = p.coding.bits;
  const int bit = (index & 31) * bits;
  const int word = (index >> 5) * bits + (bit >> 5);
  const int shift = bit & 31;
  uint stream = input1[word] >> shift;
  if (shift + bits > 32) stream |= input1[word + 1] << (32 - shift);
  const int code = p.coding.is_signed != 0 ? bitfieldExtract(int(stream), 0, bits)
                                           : int(bitfieldExtract(stream, 0, bits));
  const int row = index / p.coding.row_length;
  float value = float(code);
  if (p.coding.table_size > 0) {
    value = uintBitsToFloat(input2[row / p.coding.rows_per_table * p.coding.table_size + code]);
  }
  if (p.coding.scales >= 0) {
    const int across = p.coding.row_length / p.coding.columns_per_scale;
    const int column = index - row * p.coding.row_length;
    const int block = row / p.coding.rows_per_scale * across + column / p.coding.columns_per_scale;
    const int pair = p.coding.scales + 2 * block;
    value -= uintBitsToFloat(input2[pair + 1]);
    if (p.coding.rounds_shifted != 0) value = round_to_half(value);
    value *= uintBitsToFloat(input2[pair]);
  }
  return p.coding.rounds_to_half != 0 ? round_to_half(value) : value;
}

uint fetch(int which, int index) {
  const int storage = input_storages >> 2 * which & 3;
  if (storage == kWords) return word_of(which, index);
  if (storage == kCodes) return floatBitsToUint(decoded(index));
  return floatBitsToUint(from_half(word_of(which, index >> 1) >> 16 * (index & 1)));
}

float load(int which, int index) { return uintBitsToFloat(fetch(which, index)); }

void store(int index, uint value) {
  if (result_storage == kWords) {
    results[index] = value;
    return;
  }
  // Another thread may be writing the other half of the word.
  const int shift = 16 * (index & 1);
  atomicAnd(results[index >> 1], ~(0xFFFFu << shift));
  atomicOr(results[index >> 1], to_half(uintBitsToFloat(value)) << shift);
}

// NaN wins.
float larger(float x, float y) { return x > y || isnan(x) ? x : y; }
float smaller(float x, float y) { return x < y || isnan(x) ? x : y; }
