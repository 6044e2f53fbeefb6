#include "ops/strided_view.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "base/convert.h"

namespace russet::ops {
namespace {

/// A tensor whose elements are their own first positions, rearranged the slow way.
struct Numbered {
  Shape shape;
  std::vector<int32_t> elements;

  /// `source` gives the old index along each axis for a new one.
  Numbered gathered(const Shape& target, const std::function<Shape(Shape)>& source) const {
    Numbered result{target, {}};
    for (int64_t i = 0; i < target.count(); ++i) {
      Shape index = target;
      for (int axis = 0; axis < target.rank(); ++axis) {
        index[axis] = i / target.strides()[axis] % target[axis];
      }
      index = source(index);
      const Shape strides = shape.strides();
      result.elements.push_back(
          elements[std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0})]);
    }
    return result;
  }
};

class ViewWalk {
 public:
  explicit ViewWalk(unsigned seed) : random_(seed) {
    std::iota(buffer_.begin(), buffer_.end(), 0);
    expected_.elements = buffer_;
  }

  /// Applies a random op, unless only a copy could do it.
  bool step() {
    const int64_t choice = below(4);
    const auto [view, expected] = choice == 0   ? slice()
                                  : choice == 1 ? transpose()
                                  : choice == 2 ? tile()
                                                : reshape();
    if (!view) return false;
    view_ = *view;
    expected_ = expected;
    return true;
  }

  void check() {
    ASSERT_EQ(view_.shape, expected_.shape);
    const MutableTensorView from = view_.in(buffer_.data(), DType::int32);
    std::vector<int32_t> actual(from.shape.count());
    convert({from.data, from.dtype, from.shape, from.strides},
            MutableTensorView::row_major(actual.data(), DType::int32, from.shape));
    ASSERT_EQ(actual, expected_.elements);
  }

 private:
  using Result = std::pair<std::optional<StridedView>, Numbered>;

  int64_t below(int64_t end) { return static_cast<int64_t>(random_() % end); }
  int any_axis() { return static_cast<int>(below(view_.shape.rank())); }

  Result slice() {
    const int axis = any_axis();
    const int64_t first = below(view_.shape[axis]);
    const int64_t step = 1 + below(2);
    const int64_t size = 1 + below((view_.shape[axis] - first - 1) / step + 1);
    const ops::Slice slice = ops::Slice::whole(view_.shape).along(axis, first, size, step);
    return {view_.sliced(slice), expected_.gathered(slice.size, [&](Shape index) {
              index[axis] = first + index[axis] * step;
              return index;
            })};
  }

  Result transpose() {
    const int a = any_axis();
    const int b = any_axis();
    const auto swapped = [&](Shape values) {
      std::swap(values[a], values[b]);
      return values;
    };
    return {view_.transposed(swapped({0, 1, 2, 3})),
            expected_.gathered(swapped(view_.shape), swapped)};
  }

  Result tile() {
    const int axis = any_axis();
    Shape counts = {1, 1, 1, 1};
    counts[axis] = view_.shape.count() < 200 ? 2 + below(2) : 1;
    Shape target = view_.shape;
    target[axis] *= counts[axis];
    return {view_.tiled(counts), expected_.gathered(target, [&](Shape index) {
              index[axis] %= view_.shape[axis];
              return index;
            })};
  }

  /// Moves a factor from one axis to another.
  Result reshape() {
    Shape target = view_.shape;
    const int from = any_axis();
    const int64_t factor = std::gcd(target[from], 2 + below(11));
    target[from] /= factor;
    target[any_axis()] *= factor;
    return {view_.reshaped(target), {target, expected_.elements}};
  }

  std::mt19937 random_;
  std::vector<int32_t> buffer_ = std::vector<int32_t>(48);
  Numbered expected_{{2, 1, 6, 4}, {}};
  StridedView view_{expected_.shape};
};

TEST(StridedView, HasTheElementsThatCopiesWouldHave) {
  int views = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    ViewWalk walk(seed);
    for (int i = 0; i < 10; ++i) {
      views += walk.step() ? 1 : 0;
      ASSERT_NO_FATAL_FAILURE(walk.check());
    }
  }
  EXPECT_GT(views, 2000);
}

TEST(StridedView, LetsAGroupOfQueryHeadsShareOneHead) {
  const StridedView heads =
      StridedView({2, 1, 5, 8}).tiled({1, 3, 1, 1}).value().reshaped({6, 5, 8}).value();
  for (int64_t head = 0; head < 6; ++head) EXPECT_EQ(heads.matrix_start({6}, head), head / 3 * 40);
}

}  // namespace
}  // namespace russet::ops
