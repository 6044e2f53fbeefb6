#include <cmath>

#include "base/arithmetic.h"
#include "base/convert.h"
#include "cpu/bindings.h"
#include "cpu/elementwise.h"
#include "cpu/kernels/activation.h"
#include "ops/axes.h"

namespace russet::cpu {
namespace {

using kernels::Reduction;
using Finish = kernels::Activation::Kind;

/// The layouts of a reduction. Its output keeps the order that the remaining axes have.
struct Reducing : LinedUp {
  Reducing(const ops::Call& call, const Lowering& plan) {
    const Shape axes = ops::chosen_axes(call);
    static_cast<LinedUp&>(*this) = line_up(plan, call.input("x"), axes);
    Shape order;
    for (const int64_t axis : layout.order(call.shape("x").rank())) {
      const int64_t* next = std::lower_bound(axes.begin(), axes.end(), axis);
      if (next == axes.end() || *next != axis) order.push_back(axis - (next - axes.begin()));
    }
    output_layout = call.flag("keep_dims") ? layout : Layout(order);
  }

  Layout output_layout;
};

template <typename T>
struct Line {
  const T* first;
  int64_t size;
  int64_t stride;

  T operator[](int64_t i) const { return first[i * stride]; }

  template <typename Total, typename Step>
  Total fold(Total total, Step step) const {
    for (int64_t i = 0; i < size; ++i) total = step(total, (*this)[i]);
    return total;
  }
};

/// Binds a reduction to a plain function of each line.
template <typename From, typename To>
void emit_lines(const ops::Call& call, Lowering& plan, To (*function)(const Line<From>&)) {
  const Reducing reducing(call, plan);
  const auto x = plan.read<From>(call.input("x"), reducing.layout);
  const auto y = plan.write<To>(call.output(), reducing.output_layout);
  plan.emit(
      [=, lines = reducing.lines](const Frame& frame) {
        frame.pool.split(lines.count(), kernels::grain_for(lines.size),
                         [&](int64_t begin, int64_t end) {
                           for (int64_t line = begin; line < end; ++line) {
                             const int64_t start = lines.size == 0 ? 0 : lines.start(line);
                             frame[y][line] = function({frame[x] + start, lines.size, lines.inner});
                           }
                         });
      },
      call.shape("x").count());
}

void emit_reduce(Reduction reduction, Finish finish, const ops::Call& call, Lowering& plan) {
  const Reducing reducing(call, plan);
  const bool rounds = plan.rounds(call.output());
  const auto x = plan.read<float>(call.input("x"), reducing.layout);
  const auto y = plan.write<float>(call.output(), reducing.output_layout, Narrowing::by_kernel);
  plan.emit(
      [=, lines = reducing.lines](const Frame& frame) {
        kernels::reduce(reduction, frame[x], frame[y], lines, frame.pool);
        kernels::activate({finish}, frame[y], frame[y], lines.count(), rounds);
      },
      call.shape("x").count());
}

using Integers = Line<int32_t>;

/// A real result of integers is truncated, as a cast would.
template <typename T>
T narrow(double value) {
  T result = 0;
  convert(TensorView::row_major(&value, DType::fp64, {}),
          MutableTensorView::row_major(&result, kDTypeOf<T>, {}));
  return result;
}

int64_t wide_sum(const Integers& x) {
  return x.fold(int64_t{0}, [](int64_t sum, int32_t next) { return checked_add(sum, next); });
}
int32_t sum(const Integers& x) { return x.fold(0, wrapping_add); }
int32_t mean(const Integers& x) {
  return static_cast<int32_t>(wide_sum(x) / std::max<int64_t>(x.size, 1));
}
int32_t log_sum(const Integers& x) {
  return narrow<int32_t>(std::log(static_cast<double>(wide_sum(x))));
}
int32_t l1_norm(const Integers& x) {
  return x.fold(0, [](int32_t total, int32_t next) {
    return next < 0 ? wrapping_sub(total, next) : wrapping_add(total, next);
  });
}
int32_t sum_square(const Integers& x) {
  return x.fold(
      0, [](int32_t total, int32_t next) { return wrapping_add(total, wrapping_mul(next, next)); });
}
int32_t l2_norm(const Integers& x) {
  return narrow<int32_t>(
      std::sqrt(x.fold(0.0, [](double total, double next) { return total + next * next; })));
}
int32_t integer_product(const Integers& x) { return x.fold(1, wrapping_mul); }
float float_product(const Line<float>& x) {
  return static_cast<float>(x.fold(1.0, [](double total, double next) { return total * next; }));
}

/// The index of the first greatest or least element. NaN beats everything, as in NumPy.
template <typename T, bool kGreatest>
int32_t find_extreme(const Line<T>& x) {
  int64_t found = 0;
  T best = x[0];
  for (int64_t i = 1; i < x.size && !std::isnan(best); ++i) {
    if (kGreatest ? x[i] <= best : x[i] >= best) continue;
    found = i;
    best = x[i];
  }
  return static_cast<int32_t>(found);
}

template <bool kGreatest>
int32_t extreme(const Integers& x) {
  return x[find_extreme<int32_t, kGreatest>(x)];
}

template <typename T>
T log_sum_exp(const Line<T>& x) {
  const double most = x.size == 0 ? 0 : x[find_extreme<T, true>(x)];
  if (!std::isfinite(most)) return narrow<T>(most);
  const double total =
      x.fold(0.0, [most](double so_far, double next) { return so_far + std::exp(next - most); });
  return narrow<T>(most + std::log(total));
}

template <int32_t (*kIntegers)(const Integers&), Reduction kFloats, Finish kFinish = Finish::none>
void bind_vector(const ops::Call& call, Lowering& plan) {
  if (is_float(call.dtype("x"))) return emit_reduce(kFloats, kFinish, call, plan);
  emit_lines(call, plan, kIntegers);
}

template <int32_t (*kIntegers)(const Integers&), auto kFloats>
void bind_plain(const ops::Call& call, Lowering& plan) {
  if (is_float(call.dtype("x"))) return emit_lines(call, plan, kFloats);
  emit_lines(call, plan, kIntegers);
}

}  // namespace

void bind_reduction_ops(Bindings& bindings) {
  bindings.add("reduce_sum", bind_vector<sum, Reduction::sum>);
  bindings.add("reduce_mean", bind_vector<mean, Reduction::mean>);
  bindings.add("reduce_max", bind_vector<extreme<true>, Reduction::max>);
  bindings.add("reduce_min", bind_vector<extreme<false>, Reduction::min>);
  bindings.add("reduce_l1_norm", bind_vector<l1_norm, Reduction::sum_abs>);
  bindings.add("reduce_l2_norm", bind_vector<l2_norm, Reduction::sum_square, Finish::sqrt>);
  bindings.add("reduce_sum_square", bind_vector<sum_square, Reduction::sum_square>);
  bindings.add("reduce_log_sum", bind_vector<log_sum, Reduction::sum, Finish::log>);
  bindings.add("reduce_prod", bind_plain<integer_product, float_product>);
  bindings.add("reduce_log_sum_exp", bind_plain<log_sum_exp<int32_t>, log_sum_exp<float>>);
  bindings.add("reduce_argmax", bind_plain<find_extreme<int32_t, true>, find_extreme<float, true>>);
  bindings.add("reduce_argmin",
               bind_plain<find_extreme<int32_t, false>, find_extreme<float, false>>);
}

}  // namespace russet::cpu
