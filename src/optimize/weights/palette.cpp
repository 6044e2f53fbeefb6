#include "optimize/weights/palette.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "cpu/kernels/extremes.h"
#include "cpu/kernels/rounding.h"
#include "cpu/kernels/unpack.h"
#include "optimize/weights/kmeans.h"
#include "optimize/weights/weight_matrix.h"

namespace russet::optimize {
namespace {

/// The values that one table serves.
struct Group {
  const Tensor& matrix;
  int64_t first;
  int64_t count;
  bool sparse;

  /// Gives them a run at a time, until `visit` returns false.
  void read(FunctionRef<bool(std::span<const float>)> visit) const {
    float values[kernels::kUnpackRun];
    for (int64_t done = 0; done < count; done += kernels::kUnpackRun) {
      float* end = values + std::min(kernels::kUnpackRun, count - done);
      kernels::widen(matrix, first + done, end - values, values);
      if (!visit({values, sparse ? std::remove(values, end, 0.0F) : end})) return;
    }
  }
};

/// Ascending. It stops as soon as there are more than `most`.
std::vector<double> distinct_values(const Group& group, size_t most) {
  std::vector<double> found;
  group.read([&](std::span<const float> values) {
    for (const float value : values) {
      const auto place = std::lower_bound(found.begin(), found.end(), value);
      if (place == found.end() || *place != value) found.insert(place, value);
      if (found.size() > most) return false;
    }
    return true;
  });
  return found;
}

std::vector<double> uniform_table(const Group& group, int entries) {
  kernels::Extremes all;
  group.read([&](std::span<const float> values) {
    const kernels::Extremes found = kernels::find_extremes(values.data(), std::ssize(values));
    all = {std::min(all.min, found.min), std::max(all.max, found.max)};
    return true;
  });
  std::vector<double> table(all.min <= all.max ? entries : 0);
  for (int i = 0; i < std::ssize(table); ++i) {
    table[i] = std::lerp(double{all.min}, double{all.max}, i / (entries - 1.0));
  }
  return table;
}

/// It may have fewer entries than it could.
std::vector<double> choose_table(const Group& group, const Palettization& palette,
                                 ValueCounts& counts) {
  const int entries = 1 << palette.bits;
  if (palette.method == PaletteMethod::uniform) return uniform_table(group, entries);
  std::vector<double> distinct = distinct_values(group, entries);
  if (std::ssize(distinct) <= entries) return distinct;
  group.read([&](std::span<const float> values) {
    counts.add(values);
    return true;
  });
  return counts.take_kmeans(entries);
}

}  // namespace

int64_t count_tables(const Shape& matrix, const Palettization& palette) {
  return palette.group_size == 0 ? 1 : matrix[0] / palette.group_size;
}

std::optional<int> lossless_bits(const Tensor& matrix, const Palettization& palette, bool sparse) {
  const int64_t length = matrix.count() / count_tables(matrix.shape(), palette);
  const size_t entries = size_t{1} << palette.bits;
  size_t needed = 0;
  for (int64_t first = 0; first < matrix.count() && needed <= entries; first += length) {
    needed = std::max(needed, distinct_values({matrix, first, length, sparse}, entries).size());
  }
  for (int bits = 1; bits <= palette.bits; ++bits) {
    if (is_palette_width(bits) && needed <= size_t{1} << bits) return bits;
  }
  return std::nullopt;
}

Tensor choose_tables(const Tensor& matrix, const Palettization& palette, bool sparse, DType real,
                     ThreadPool& pool) {
  const int64_t count = count_tables(matrix.shape(), palette);
  const int64_t length = matrix.count() / count;
  const int64_t entries = int64_t{1} << palette.bits;
  Tensor tables(DType::fp64, {count, entries});
  const std::span<double> out = tables.mutable_values<double>();
  std::vector<ValueCounts> counts(pool.size());
  pool.run(count, [&](int64_t index, int worker) {
    std::vector<double> table =
        choose_table({matrix, index * length, length, sparse}, palette, counts[worker]);
    const double padding = table.empty() ? 0 : table.back();
    table.resize(entries, padding);
    std::copy(table.begin(), table.end(), out.begin() + index * entries);
  });
  return tables.as(real).as(DType::fp32);
}

Tensor nearest_entries(const Tensor& matrix, const Tensor& tables, ThreadPool& pool) {
  Tensor indices(DType::uint8, matrix.shape());
  uint8_t* out = codes_of(indices).data();
  const int64_t rows = matrix.shape()[0];
  const int64_t rows_per_table = rows / tables.shape()[0];
  const int64_t entries = tables.shape()[1];
  const std::span<const float> all = tables.values<float>();
  for_each_run(matrix, matrix.count() / rows, pool, [&](int64_t row, std::span<const float> x) {
    kernels::find_nearest(x, all.subspan(row / rows_per_table * entries, entries),
                          out + row * x.size());
  });
  return indices;
}

}  // namespace russet::optimize
