// Error feedback shifts each element before it is rounded, and the layer's loss is the weighted
// squared distance of the shifted elements from their entries. So the tables start as a weighted
// clustering of the elements themselves, and least squares then refits tables and scales to the
// shifted ones and the indices that they chose.

#include "optimize/weights/fitted_palette.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/half.h"
#include "cpu/kernels/unpack.h"
#include "optimize/weights/kmeans.h"
#include "optimize/weights/palette.h"
#include "optimize/weights/weight_matrix.h"

namespace russet::optimize {
namespace {

constexpr float kLargestEntry = 127;
constexpr int kRefits = 2;
/// Which of these suits a row is largely luck, but the best is better than any one.
constexpr float kTrialFactors[] = {0.96F, 1.04F};

/// Rounds to a grid that is even below 1 and logarithmic above, so that few values are left to
/// cluster however far out some lie.
float snapped(float x, int bits) {
  const uint32_t step = 1U << (23 - bits);
  const uint32_t rounded = (std::bit_cast<uint32_t>(std::abs(x) + 1) + step / 2) & ~(step - 1);
  return std::copysign(std::bit_cast<float>(rounded) - 1, x);
}

class PaletteFitter {
 public:
  PaletteFitter(const ErrorFeedback& feedback, const Palettization& palette, const uint8_t* mask,
                DType real)
      : feedback_(feedback),
        palette_(palette),
        mask_(mask),
        real_(real),
        rows_(feedback.rows()),
        columns_(feedback.columns()),
        entries_(int64_t{1} << palette.bits),
        count_(count_tables(feedback.matrix().shape(), palette)),
        group_(rows_ / count_),
        tables_(count_ * entries_),
        scales_(rows_, 1),
        indices_(DType::uint8, feedback.matrix().shape()) {}

  FittedPalette fit(FunctionRef<Tensor(const Tensor&)> as_stored) && {
    if (palette_.method == PaletteMethod::kmeans) {
      cluster();
      for (int i = 0; i < kRefits; ++i) refit();
    } else {
      set_tables(choose_tables(feedback_.matrix(), palette_, mask_ != nullptr, real_, pool()));
    }
    has_scales() ? make_tables_integers() : set_tables(as_stored(tables()));

    std::vector<double> losses = assign(scales_, indices_, nullptr);
    if (has_scales()) try_other_scales(losses);
    return {tables(), Tensor::of<float>({rows_}, scales_), indices_,
            std::accumulate(losses.begin(), losses.end(), 0.0)};
  }

 private:
  /// Of the shifted elements of a row that chose one entry.
  struct Members {
    float weight = 0;
    float sum = 0;
  };

  bool has_scales() const { return palette_.channel_scales.value_or(false); }
  ThreadPool& pool() const { return feedback_.pool(); }
  bool is_kept(int64_t index) const { return mask_ == nullptr || mask_[index] != 0; }
  std::span<float> table(int64_t index) { return {&tables_[index * entries_], size_t(entries_)}; }
  Tensor tables() const { return Tensor::of<float>({count_, entries_}, tables_); }
  void set_tables(const Tensor& tables) {
    tables_.assign(tables.values<float>().begin(), tables.values<float>().end());
  }
  float largest() const {
    return real_ == DType::fp16 ? kHalfMax : std::numeric_limits<float>::max();
  }

  /// The nearest that the weight's type holds, and by which no entry overflows.
  float storable(double scale) const {
    const auto bounded =
        static_cast<float>(std::min<double>(scale, largest() / (kLargestEntry + 1)));
    return real_ == DType::fp16 ? std::max(round_to_half(bounded), kHalfMin)
                                : std::max(bounded, std::numeric_limits<float>::min());
  }

  void cluster() {
    std::vector<double> sizes(rows_);
    for_each_run(feedback_.matrix(), columns_, pool(), [&](int64_t row, std::span<const float> x) {
      const double squares = std::transform_reduce(x.begin(), x.end(), 0.0, std::plus(),
                                                   [](double value) { return value * value; });
      constexpr double kLeastSize = 1e-30;
      sizes[row] = std::max(std::sqrt(squares / static_cast<double>(columns_)), kLeastSize);
      if (has_scales()) scales_[row] = static_cast<float>(sizes[row]);
    });
    std::vector<ValueCounts> counts(pool().size());
    pool().run(count_, [&](int64_t index, int worker) {
      cluster_group(index, std::span(sizes).subspan(index * group_, group_), counts[worker]);
    });
  }

  void cluster_group(int64_t index, std::span<const double> sizes, ValueCounts& counts) {
    const double typical = std::accumulate(sizes.begin(), sizes.end(), 0.0) / double(group_);
    const double unit = has_scales() ? 1 : typical;
    double heaviest = 0;
    for (int64_t row = index * group_; row < (index + 1) * group_; ++row) {
      const double scale = scales_[row];
      heaviest = std::max(heaviest, scale * scale * std::ranges::max(feedback_.importance(row)));
    }
    // The clustering subtracts running totals, in which a much smaller weight would vanish.
    constexpr double kLightest = 1e-7;
    std::vector<float> values(columns_);
    for (int64_t row = index * group_; row < (index + 1) * group_; ++row) {
      kernels::widen(feedback_.matrix(), row * columns_, columns_, values.data());
      const std::span<const float> importance = feedback_.importance(row);
      const double scale = scales_[row];
      const double inverse = 1 / (scale * unit);
      const double share = scale * scale / heaviest;
      for (int64_t i = 0; i < columns_; ++i) {
        if (!is_kept(row * columns_ + i)) continue;
        counts.add(snapped(static_cast<float>(values[i] * inverse), std::max(palette_.bits + 1, 5)),
                   std::max(share * importance[i], kLightest));
      }
    }
    std::vector<double> centres = counts.take_kmeans(static_cast<int>(entries_));
    centres.resize(entries_, centres.empty() ? 0 : centres.back());
    std::ranges::transform(centres, table(index).begin(), [&](double centre) {
      return static_cast<float>(std::clamp<double>(centre * unit, -largest(), largest()));
    });
  }

  /// Rounds with these scales, and returns each row's loss. `members` is null, or [rows, entries].
  std::vector<double> assign(const std::vector<float>& scales, Tensor& indices, Members* members) {
    // Where each entry but a table's first starts to be the nearest.
    std::vector<float> starts(tables_.size());
    for (size_t i = 1; i < starts.size(); ++i)
      starts[i] = std::midpoint(tables_[i - 1], tables_[i]);
    struct Row {
      int64_t table;
      float inverse;
    };
    std::vector<Row> rows(rows_);
    for (int64_t row = 0; row < rows_; ++row)
      rows[row] = {row / group_ * entries_, 1 / scales[row]};

    uint8_t* out = codes_of(indices).data();
    return feedback_.round([&](int64_t row, int64_t column, float wanted, float importance) {
      const int64_t index = row * columns_ + column;
      if (!is_kept(index)) return 0.0F;
      const auto [first, inverse] = rows[row];
      const float unscaled = wanted * inverse;
      int64_t found = 0;
      for (int64_t step = entries_ / 2; step > 0; step /= 2) {
        found += step & -int64_t{unscaled > starts[first + found + step]};
      }
      if (members != nullptr) {
        members[row * entries_ + found].weight += importance;
        members[row * entries_ + found].sum += importance * wanted;
      }
      out[index] = static_cast<uint8_t>(found);
      return tables_[first + found] * scales[row];
    });
  }

  void refit() {
    std::vector<Members> members(rows_ * entries_);
    assign(scales_, indices_, members.data());
    pool().run(count_, [&](int64_t index, int /*worker*/) {
      const int64_t first = index * group_;
      for (int64_t row = first; row < first + group_ && has_scales(); ++row) {
        refit_scale(table(index), &members[row * entries_], scales_[row]);
      }
      for (int64_t entry = 0; entry < entries_; ++entry) {
        double sum = 0;
        double weight = 0;
        for (int64_t row = first; row < first + group_; ++row) {
          const double scale = scales_[row];
          sum += scale * members[row * entries_ + entry].sum;
          weight += scale * scale * members[row * entries_ + entry].weight;
        }
        if (weight == 0) continue;
        table(index)[entry] =
            static_cast<float>(std::clamp<double>(sum / weight, -largest(), largest()));
      }
      std::ranges::sort(table(index));
    });
  }

  static void refit_scale(std::span<const float> table, const Members* members, float& scale) {
    double sum = 0;
    double weight = 0;
    for (size_t entry = 0; entry < table.size(); ++entry) {
      sum += double{table[entry]} * members[entry].sum;
      weight += double{table[entry]} * table[entry] * members[entry].weight;
    }
    if (weight > 0 && sum / weight >= std::numeric_limits<float>::min()) {
      scale = static_cast<float>(sum / weight);
    }
  }

  void make_tables_integers() {
    for (int64_t index = 0; index < count_; ++index) {
      const std::span<float> entries = table(index);
      const double reach = std::max(-entries.front(), entries.back());
      const double unit = reach > 0 ? reach / kLargestEntry : 1;
      for (float& entry : entries) entry = static_cast<float>(std::rint(entry / unit));
      for (float& scale : std::span(scales_).subspan(index * group_, group_)) {
        scale = storable(scale * unit);
      }
    }
  }

  void try_other_scales(std::vector<double>& losses) {
    const std::vector<float> fitted = scales_;
    std::vector<float> scales(rows_);
    Tensor indices(DType::uint8, indices_.shape());
    for (const float factor : kTrialFactors) {
      std::ranges::transform(fitted, scales.begin(), [&](float x) { return storable(x * factor); });
      const std::vector<double> tried = assign(scales, indices, nullptr);
      for (int64_t row = 0; row < rows_; ++row) {
        if (!(tried[row] < losses[row])) continue;
        losses[row] = tried[row];
        scales_[row] = scales[row];
        std::copy_n(&codes_of(indices)[row * columns_], columns_,
                    &codes_of(indices_)[row * columns_]);
      }
    }
  }

  const ErrorFeedback& feedback_;
  const Palettization& palette_;
  const uint8_t* mask_;
  DType real_;
  int64_t rows_;
  int64_t columns_;
  int64_t entries_;
  /// The number of tables, and the rows that share each.
  int64_t count_;
  int64_t group_;
  std::vector<float> tables_;
  std::vector<float> scales_;
  Tensor indices_;
};

}  // namespace

FittedPalette fit_palette(const ErrorFeedback& feedback, const Palettization& palette,
                          const uint8_t* mask, DType real,
                          FunctionRef<Tensor(const Tensor& tables)> as_stored) {
  return PaletteFitter(feedback, palette, mask, real).fit(as_stored);
}

}  // namespace russet::optimize
