#include "ops/resampling.h"

#include <cmath>

#include "base/convert.h"
#include "base/fail.h"
#include "cpu/bindings.h"
#include "cpu/kernels/activation.h"
#include "cpu/kernels/resize.h"

namespace russet::cpu {
namespace {

/// The tables of a kernels::ResizeAxis, in a plan.
struct AxisTables {
  int64_t from;
  int64_t to;
  In<int32_t> low;
  In<int32_t> high;
  In<float> weight;

  kernels::ResizeAxis in(const Frame& frame) const {
    return {from, to, frame[low], frame[high], frame[weight]};
  }
};

AxisTables tabulate(const ops::Resizing& resizing, int64_t from, int64_t to, Lowering& plan) {
  Tensor lows(DType::int32, {to});
  Tensor highs(DType::int32, {to});
  Tensor weights(DType::fp32, {to});
  const std::span<int32_t> low = lows.mutable_values<int32_t>();
  const std::span<int32_t> high = highs.mutable_values<int32_t>();
  const std::span<float> weight = weights.mutable_values<float>();
  for (int64_t i = 0; i < to; ++i) {
    const ops::Resizing::Blend blend = resizing.blend(from, to, i);
    low[i] = blend.low;
    high[i] = blend.high;
    weight[i] = blend.weight;
  }
  return {from, to, plan.hold<int32_t>(lows), plan.hold<int32_t>(highs), plan.hold<float>(weights)};
}

/// One call of a kernel, which resizes up to two axes that are neighbours in memory.
struct Pass {
  int64_t outer;
  AxisTables rows;
  AxisTables columns;
  int64_t inner;

  int64_t outputs() const { return outer * rows.to * columns.to * inner; }
  kernels::Resize in(const Frame& frame) const {
    return {outer, rows.in(frame), columns.in(frame), inner};
  }
};

std::vector<Pass> plan_passes(const ops::Call& call, const Layout& layout, Lowering& plan) {
  const ops::Resizing resizing = ops::resizing_of(call);
  Shape shape = layout.stored_shape(call.shape("x"));
  const Shape target = layout.stored_shape(call.output_shape());
  const Shape order = layout.order(shape.rank());
  const auto changes = [&](int axis) {
    // Offset corners move the samples even if their number stays.
    const bool moves = resizing.grid == ops::Grid::offset_corners;
    return order[axis] >= shape.rank() - resizing.axes && (moves || shape[axis] != target[axis]);
  };
  std::vector<Pass> passes;
  for (int last = shape.rank() - 1; last >= 0; --last) {
    if (!changes(last)) continue;
    const int first = last > 0 && changes(last - 1) ? last - 1 : last;
    Pass pass{shape.slice(0, first).count(),
              tabulate(resizing, shape[first], target[first], plan),
              {},
              shape.slice(last + 1).count()};
    pass.columns = first == last ? tabulate(resizing, 1, 1, plan)
                                 : tabulate(resizing, shape[last], target[last], plan);
    if (first == last && pass.inner == 1) std::swap(pass.rows, pass.columns);
    passes.push_back(pass);
    shape[first] = target[first];
    shape[last] = target[last];
    last = first;
  }
  return passes;
}

void emit_nearest(const std::vector<Pass>& passes, In<Word> x, Out<Word> result, Lowering& plan) {
  for (const Pass& pass : passes) {
    const auto y = &pass == &passes.back() ? result : plan.scratch<Word>(pass.outputs());
    plan.emit([=](const Frame& frame) {
      kernels::resize_nearest(pass.in(frame), frame[x], frame[y], frame.pool);
    });
    x = {y.id};
  }
}

void emit_bilinear(const std::vector<Pass>& passes, In<float> x, Out<float> result, bool rounds,
                   Lowering& plan) {
  for (const Pass& pass : passes) {
    const bool last = &pass == &passes.back();
    const auto y = last ? result : plan.scratch<float>(pass.outputs());
    const auto rows = plan.scratch<float>(2 * pass.columns.to * pass.inner * plan.threads());
    plan.emit(
        [=](const Frame& frame) {
          kernels::resize_bilinear(pass.in(frame), frame[x], frame[y], last && rounds, frame[rows],
                                   frame.pool);
        },
        6 * pass.outputs());
    x = {y.id};
  }
}

void emit_rounding(Out<float> x, Out<int32_t> y, int64_t count, Lowering& plan) {
  plan.emit([=](const Frame& frame) {
    kernels::activate({kernels::Activation::Kind::round}, frame[x], frame[x], count);
    convert(TensorView::row_major(frame[x], DType::fp32, {count}),
            MutableTensorView::row_major(frame[y], DType::int32, {count}));
  });
}

/// The output keeps the layout of the input, whichever that is.
void resize(const ops::Call& call, Lowering& plan) {
  const ir::ValueId x = call.input("x");
  const ir::ValueId y = call.output();
  const Layout layout = plan.layout_of(x);
  const std::vector<Pass> passes = plan_passes(call, layout, plan);
  if (passes.empty()) {
    plan.alias(y, plan.read<Word>(x, layout), layout);
  } else if (ops::resizing_of(call).nearest) {
    emit_nearest(passes, plan.read<Word>(x, layout), plan.write<Word>(y, layout), plan);
  } else if (is_float(call.dtype("x"))) {
    emit_bilinear(passes, plan.read<float>(x, layout),
                  plan.write<float>(y, layout, Narrowing::by_kernel), plan.rounds(y), plan);
  } else {
    const int64_t count = call.output_shape().count();
    const auto blended = plan.scratch<float>(count);
    emit_bilinear(passes, plan.read<float>(x, layout), blended, false, plan);
    emit_rounding(blended, plan.write<int32_t>(y, layout), count, plan);
  }
}

/// The size of the images that an op samples, or of those that it makes.
struct Extent {
  explicit Extent(const Shape& shape) : height(shape[shape.rank() - 2]), width(shape.back()) {}
  int64_t height;
  int64_t width;
};

/// Emits the kernel of an op that takes each pixel of its output from `locate(frame, image, row,
/// column)` in `x`.
template <typename Locate>
void sample(const ops::Call& call, Lowering& plan, float padding, const Locate& locate) {
  const Shape shape = call.output_shape();
  const Extent from(call.shape("x"));
  const Extent to(shape);
  const int64_t channels = call.shape("x")[1];
  const int64_t points = shape.count() / channels;
  const auto x = plan.read<float>(call.input("x"), Layout::channels_last(4));
  const auto y = plan.write<float>(
      call.output(), shape.rank() == 4 ? Layout::channels_last(4) : Layout({0, 1, 3, 4, 2}));
  plan.emit(
      [=](const Frame& frame) {
        const auto point = [&](int64_t i) {
          return locate(frame, i / to.width / to.height, i / to.width % to.height, i % to.width);
        };
        kernels::sample_points({frame[x], from.height, from.width, channels, padding}, point,
                               points, frame[y], frame.pool);
      },
      8 * shape.count());
}

void resample(const ops::Call& call, Lowering& plan) {
  const ops::Warping warping = ops::warping_of(call);
  const Extent from(call.shape("x"));
  const Extent to(call.output_shape());
  const auto coordinates = plan.read<float>(call.input("coordinates"));
  sample(call, plan, warping.padding_value,
         [=](const Frame& frame, int64_t image, int64_t row, int64_t column) {
           const float* at =
               frame[coordinates] + 2 * ((image * to.height + row) * to.width + column);
           return kernels::ImagePoint{image, warping.position(at[1], from.height),
                                      warping.position(at[0], from.width)};
         });
}

/// The coordinate, from -1 to 1, of a pixel of the output.
double normalized(int64_t index, int64_t extent, bool align_corners) {
  if (extent == 1) return 0;
  return static_cast<double>(2 * index + 1 - extent) /
         static_cast<double>(align_corners ? extent - 1 : extent);
}

void affine(const ops::Call& call, Lowering& plan) {
  const ops::Warping warping = ops::warping_of(call);
  const Extent from(call.shape("x"));
  const Extent to(call.output_shape());
  const auto matrices = plan.read<float>(call.input("transform_matrix"));
  const int64_t step = call.shape("transform_matrix")[0] == 1 ? 0 : 6;
  sample(call, plan, warping.padding_value,
         [=](const Frame& frame, int64_t image, int64_t row, int64_t column) {
           const float* m = frame[matrices] + image * step;
           const double x = normalized(column, to.width, warping.align_corners);
           const double y = normalized(row, to.height, warping.align_corners);
           return kernels::ImagePoint{image,
                                      warping.position(m[3] * x + m[4] * y + m[5], from.height),
                                      warping.position(m[0] * x + m[1] * y + m[2], from.width)};
         });
}

/// Cropping does not blend the image's edge with the padding, so a position outside moves well out.
double inside_or_padding(double position, int64_t extent) {
  return position < 0 || position > static_cast<double>(extent - 1) ? -1 : position;
}

void crop_resize(const ops::Call& call, Lowering& plan) {
  const ops::Cropping cropping = ops::cropping_of(call);
  const Extent from(call.shape("x"));
  const Extent to(call.output_shape());
  const int64_t images = call.shape("x")[0];
  const bool regions = call.has("roi");
  const auto boxes = plan.read<float>(call.input(regions ? "roi" : "boxes"));
  const auto indices = plan.read_optional<int32_t>(call, "box_indices");
  const int64_t fields = regions ? call.shape("roi")[2] : 4;
  const int64_t crops_per_box = regions ? call.output_shape()[1] : 1;
  sample(call, plan, cropping.padding_value,
         [=](const Frame& frame, int64_t crop, int64_t row, int64_t column) {
           const float* box = frame[boxes] + crop / crops_per_box * fields;
           auto image = static_cast<double>(regions ? crop % crops_per_box : crop);
           if (fields == 5) image = *box++;
           if (frame[indices] != nullptr) image = frame[indices][crop];
           if (!(image >= 0 && image < static_cast<double>(images))) {
             fail(ErrorCode::bad_data, "box {} is in image {}, but there are {} images", crop,
                  image, images);
           }
           const double y = cropping.position(box, 0, from.height, to.height, row);
           const double x = cropping.position(box, 1, from.width, to.width, column);
           return kernels::ImagePoint{static_cast<int64_t>(image),
                                      inside_or_padding(y, from.height),
                                      inside_or_padding(x, from.width)};
         });
}

}  // namespace

void bind_resampling_ops(Bindings& bindings) {
  for (const char* op : {"resize", "resize_bilinear", "resize_nearest_neighbor",
                         "upsample_bilinear", "upsample_nearest_neighbor"}) {
    bindings.add(op, resize);
  }
  bindings.add("resample", resample);
  bindings.add("affine", affine);
  bindings.add("crop_resize", crop_resize);
}

}  // namespace russet::cpu
