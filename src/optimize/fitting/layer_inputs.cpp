#include "optimize/fitting/layer_inputs.h"

#include <algorithm>
#include <vector>

#include "base/convert.h"
#include "cpu/kernels/copy.h"
#include "ops/window.h"

namespace russet::optimize {
namespace {

/// The declared types, but with the shape that one value has in a run.
class ScopeOfRun final : public ops::Scope {
 public:
  ScopeOfRun(const ir::Function& function, ir::ValueId value, const Shape& shape)
      : Scope(function), value_(value), shape_(shape) {}

  ops::TensorType type(ir::ValueId id) const override {
    return id == value_ ? ops::TensorType{function()[id].type.dtype, shape_} : Scope::type(id);
  }

 private:
  ir::ValueId value_;
  Shape shape_;
};

bool slides(const ops::Call& conv) {
  const auto has_other_than = [&](std::string_view parameter, int64_t plain) {
    return std::ranges::any_of(conv.integers(parameter), [&](int64_t x) { return x != plain; });
  };
  return conv.shape("weight").slice(2).count() > 1 || has_other_than("strides", 1) ||
         (conv.text("pad_type") == "custom" && has_other_than("pad", 0));
}

void find_residual(const ir::UseDef& uses, ir::ValueId value, int axis, Reading& reading) {
  reading.residual_axis = axis;
  while (uses.consumers(value).size() == 1 && !uses.is_returned(value)) {
    const ir::Operation& op = *uses.consumers(value)[0];
    if (op.type == "add") {
      reading.residual = op.input(op.input("x") == value ? "y" : "x");
      return;
    }
    if (op.type == "transpose" || op.type == "squeeze" || op.type == "expand_dims") {
      reading.residual_axis.reset();
    } else if (op.type != "cast") {
      return;
    }
    value = op.outputs[0];
  }
}

}  // namespace

std::optional<Reading> reading_of(const ir::Function& function, const ir::UseDef& uses,
                                  const ops::WeightSite& site) {
  if (!site.input || !function[*site.input].type.is_float_tensor()) return std::nullopt;
  const ops::Scope scope(function);
  const ops::Call call(scope, *site.op);
  const Shape weight = scope.shape(site.weight);
  Reading reading{*site.input};
  if (site.op->type == "conv") {
    reading.axis = 1;
    reading.groups = call.integer("groups");
    if (slides(call)) reading.convolution = site.op;
    find_residual(uses, call.output(), 1, reading);
    return reading;
  }
  const bool is_matrix = weight.slice(0, weight.rank() - 2).count() == 1;
  if (site.op->type == "conv_transpose" || !is_matrix) return std::nullopt;
  if (site.summed_axis) {
    reading.axis = *site.summed_axis;
    find_residual(uses, call.output(), -1, reading);
  } else {
    // The weight is on the left of a `matmul`.
    reading.axis = call.flag("transpose_y") || call.shape("y").rank() == 1 ? -1 : -2;
  }
  return reading;
}

Vectors::Vectors(const Tensor& tensor, int axis, ThreadPool& pool) : tensor_(tensor), pool_(pool) {
  const Shape& shape = tensor.shape();
  axis = ops::normalize_axis(axis, shape.rank());
  const int64_t before = shape.slice(0, axis).count();
  const int64_t after = shape.slice(axis + 1).count();
  count_ = before * after;
  channels_ = tensor_.view();
  channels_.shape = {shape[axis], before, after};
  channels_.strides = {after, shape[axis] * after, 1};
  if (before > 1 && after > 1) {
    make_rows();
  } else {
    channels_.shape = {shape[axis], count_};
    channels_.strides = {after, after > 1 ? 1 : shape[axis]};
  }
}

Vectors::Vectors(const Tensor& tensor, const ir::Function& function, const Reading& reading,
                 ThreadPool& pool)
    : Vectors(tensor, reading.axis, pool) {
  if (reading.convolution == nullptr) return;
  if (channels_.dtype != DType::fp32 || channels_.strides[1] != 1) make_rows();
  const ScopeOfRun scope(function, reading.input, tensor.shape());
  const ops::Call conv(scope, *reading.convolution);
  window_ = ops::sliding_window(conv, conv.shape("weight").slice(2));
  slides_ = true;
  count_ = tensor.shape()[0] * volume(window_, &WindowAxis::output);
}

void Vectors::make_rows() {
  Tensor rows(DType::fp32, channels_.shape);
  kernels::copy(channels_, rows.mutable_view(), pool_);
  tensor_ = rows.reshaped({channels_.shape[0], count_});
  channels_ = tensor_.view();
}

void Vectors::locate(int64_t tap, int64_t first, std::span<int64_t> positions) const {
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    int64_t output = first + i;
    int64_t taps = tap;
    int64_t position = 0;
    int64_t stride = 1;
    bool is_inside = true;
    for (auto axis = window_.rbegin(); axis != window_.rend(); ++axis) {
      const int64_t source = axis->source(output % axis->output, taps % axis->kernel);
      is_inside &= source >= 0 && source < axis->input;
      position += source * stride;
      stride *= axis->input;
      output /= axis->output;
      taps /= axis->kernel;
    }
    positions[i] = is_inside ? position + output * stride : -1;
  }
}

void Vectors::copy(int64_t first, int64_t count, Panel to) const {
  const int64_t channels = channels_.shape[0];
  if (!slides_) {
    const auto* start = static_cast<const std::byte*>(channels_.data) +
                        byte_size(channels_.dtype, first * channels_.strides[1]);
    return kernels::copy({start, channels_.dtype, {channels, count}, channels_.strides},
                         {to.data, DType::fp32, {channels, count}, {to.stride, 1}}, pool_);
  }
  const int64_t taps = volume(window_, &WindowAxis::kernel);
  std::vector<int64_t> positions(taps * count);
  for (int64_t tap = 0; tap < taps; ++tap) {
    locate(tap, first, std::span(positions).subspan(tap * count, count));
  }
  constexpr int64_t kChannelsATask = 16;
  pool_.split(channels, kChannelsATask, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin * taps; row < end * taps; ++row) {
      const float* from = tensor_.values<float>().data() + row / taps * channels_.strides[0];
      std::ranges::transform(std::span(positions).subspan(row % taps * count, count), to.row(row),
                             [&](int64_t position) { return position < 0 ? 0 : from[position]; });
    }
  });
}

}  // namespace russet::optimize
