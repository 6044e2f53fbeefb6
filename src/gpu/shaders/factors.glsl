// The two factors of a product. A convolution's rows are its pixels, and its depth is a group's
// channels and their taps. The outer grid counts matrices, or images and groups.

// Where a pixel's tap lies in an image, or false in the padding.
bool find_tap(int pixel, int tap, bool is_transposed, inout int place) {
  bool is_inside = true;
  for (int axis = 2; axis >= 0; --axis) {
    const Slide slide = p.window[axis];
    const int reach = tap % slide.kernel * slide.dilation - slide.pad_before;
    int source = pixel % slide.outputs * slide.stride + reach;
    if (is_transposed) {
      const int spread = pixel % slide.outputs - reach;
      source = spread / slide.stride;
      is_inside = is_inside && source * slide.stride == spread;
    }
    is_inside = is_inside && source >= 0 && source < slide.inputs;
    place += source * p.inners[kX].strides[1 + axis];
    pixel /= slide.outputs;
    tap /= slide.kernel;
  }
  return is_inside;
}

float left_factor(int start, int row, int k) {
  if (variant == kMatrices || variant == kPointwiseConvolution) {
    return load(kX, start + row * p.inners[kX].strides[0] + k * p.inners[kX].strides[1]);
  }
  int place = start + k / p.taps * p.inners[kX].strides[0];
  return find_tap(row, k % p.taps, variant == kTransposedConvolution, place) ? load(kX, place) : 0.0;
}

float right_factor(int start, int k, int column) {
  const int stride = p.inners[kW].strides[1];
  const int along = variant == kTransposedConvolution ? k / p.taps * stride + k % p.taps : k * stride;
  return load(kW, start + column * p.inners[kW].strides[0] + along);
}

// A convolution's result has its channels before its pixels.
int position_of(int matrix, int row, int column) {
  return variant == kMatrices ? (matrix * p.rows + row) * p.columns + column
                              : (matrix * p.columns + column) * p.rows + row;
}

void split_position(int index, out int matrix, out int row, out int column) {
  matrix = index / (p.rows * p.columns);
  row = variant == kMatrices ? index / p.columns % p.rows : index % p.rows;
  column = variant == kMatrices ? index % p.columns : index / p.rows % p.columns;
}

// The part of a result that one workgroup makes. Its rows and columns count from its corner, and
// may lie past the edge.
struct Tile {
  int matrix;
  int first_row;
  int first_column;
  int left_start;
  int right_start;
};

Tile tile_of_workgroup() {
  const int down = (p.rows + kTile - 1) / kTile;
  const int across = (p.columns + kTile - 1) / kTile;
  const int matrix = workgroup() / (down * across);
  return Tile(matrix, workgroup() / across % down * kTile, workgroup() % across * kTile,
              outer_place(kX, matrix), outer_place(kW, matrix));
}

float left_in(Tile tile, int row, int k) {
  row += tile.first_row;
  return row < p.rows && k < p.depth ? left_factor(tile.left_start, row, k) : 0.0;
}

float right_in(Tile tile, int k, int column) {
  column += tile.first_column;
  return column < p.columns && k < p.depth ? right_factor(tile.right_start, k, column) : 0.0;
}

void finish_in(Tile tile, int row, int column, float sum) {
  row += tile.first_row;
  column += tile.first_column;
  if (row < p.rows && column < p.columns) finish(position_of(tile.matrix, row, column), sum);
}
