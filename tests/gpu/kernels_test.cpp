// Each shader against the processor, on seeded random shapes.

#include <fmt/format.h>

#include <random>

#include "gpu/both_sides.h"
#include "gpu/device.h"
#include "support/expect_error.h"

namespace russet::test {
namespace {

/// Collects cases as the outputs of one model.
class GpuKernels : public testing::Test {
 protected:
  static constexpr int kDraws = 12;

  int draw(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
  std::vector<int32_t> draws(int count, int least, int most) {
    std::vector<int32_t> all(count);
    for (int32_t& each : all) each = draw(least, most);
    return all;
  }
  Shape shape(int rank, int least, int most) {
    Shape drawn;
    for (const int32_t size : draws(rank, least, most)) drawn.push_back(size);
    return drawn;
  }

  ir::ValueId input(const Tensor& contents) {
    const std::string name = fmt::format("x{}", inputs_.size());
    inputs_.emplace(name, contents);
    return m->input(name, {contents.dtype(), contents.shape()});
  }
  ir::ValueId input(const Shape& shape, DType dtype = DType::fp32) {
    return input(random_tensor(dtype, shape, random_()));
  }
  ir::ValueId constant(const Shape& shape) {
    return m->constant(random_tensor(DType::fp32, shape, random_()));
  }
  ir::ValueId literal(const Tensor& contents) { return m->literal(ir::Constant(contents)); }
  Tensor integers(const Shape& shape, int least, int most) {
    return Tensor::of<int32_t>(shape, draws(static_cast<int>(shape.count()), least, most));
  }

  ir::ValueId add(std::string_view op, ops::Builder::Inputs inputs) {
    return outputs_.emplace_back(m->op(op, std::move(inputs)));
  }
  void compare(double tolerance) { expect_alike_on_gpu(m.finish(outputs_), inputs_, tolerance); }

  TestModel m;
  Features inputs_;

 private:
  std::mt19937 random_{1};  // NOLINT(*-msc51-cpp)
  std::vector<ir::ValueId> outputs_;
};

TEST_F(GpuKernels, Products) {
  for (int i = 0; i < kDraws; ++i) {
    const int rows = i % 3 == 0 ? draw(1, 4) : draw(5, 140);
    const int columns = draw(1, i % 4 == 0 ? 7 : 140);
    const int depth = draw(1, 300);
    add("linear", {{"x", {input({rows, depth})}},
                   {"weight", {constant({columns, depth})}},
                   {"bias", {constant({columns})}}});
    const bool turns_x = i % 2 == 0;
    const bool turns_y = i / 2 % 2 == 0;
    add("matmul", {{"x", {input({2, 1, turns_x ? depth : rows, turns_x ? rows : depth})}},
                   {"y", {input({3, turns_y ? columns : depth, turns_y ? depth : columns})}},
                   {"transpose_x", {m->flag(turns_x)}},
                   {"transpose_y", {m->flag(turns_y)}}});
  }
  compare(1e-5);
}

// These take cooperative matrices where there are any. A sum in fp16 would be ten times as far off.
TEST_F(GpuKernels, ProductsOfHalves) {
  const auto halves = [&](const Shape& shape) { return input(shape, DType::fp16); };
  for (int i = 0; i < kDraws / 2; ++i) {
    const int depth = i == 0 ? 5000 : draw(1, 300);
    add("matmul",
        {{"x", {halves({2, draw(5, 100), depth})}}, {"y", {halves({depth, draw(8, 100)})}}});
    const int channels = draw(1, 20);
    add("conv", {{"x", {halves({1, channels, draw(5, 12), draw(5, 12)})}},
                 {"weight",
                  {m->constant(random_tensor(DType::fp16,
                                             {draw(8, 70), channels, 1 + i % 3, 1 + i % 3}))}}});
  }
  RecordProperty("cooperative", gpu::Device::open(std::nullopt)->adapter().matrices ? "yes" : "no");
  compare(1e-3);
}

TEST_F(GpuKernels, KeepToSmallLimits) {
  auto& limits =
      const_cast<VkPhysicalDeviceLimits&>(gpu::Device::open(std::nullopt)->adapter().limits);
  const std::shared_ptr<void> restore(nullptr, [&limits, real = limits](void*) { limits = real; });
  limits.maxStorageBufferRange = 1 << 14;
  limits.maxComputeWorkGroupCount[0] = 7;
  for (const int rows : {1, 9}) {
    const ir::ValueId sums = m->op("linear", {{"x", {input({1, rows, 130})}},
                                              {"weight", {constant({101, 130})}},
                                              {"bias", {constant({101})}}});
    add("tanh", {{"x", {sums}}});
  }
  compare(1e-5);
}

TEST_F(GpuKernels, ConvolutionsAndPools) {
  for (int i = 0; i < 2 * kDraws; ++i) {
    const int rank = 1 + i % 3;
    const int64_t groups = draw(1, 3);
    const int64_t from = draw(1, 5);
    const int64_t to = draw(1, 20);
    const bool is_transposed = i % 2 == 1;
    Shape image{draw(1, 2), groups * from};
    image.append(shape(rank, 5, 9));
    Shape weight = is_transposed ? Shape{groups * from, to} : Shape{groups * to, from};
    weight.append(shape(rank, 1, 3));
    const ops::Builder::Inputs window = {{"x", {input(image)}},
                                         {"strides", {m->integers(draws(rank, 1, 3))}},
                                         {"pad_type", {m->text("custom")}},
                                         {"pad", {m->integers(draws(2 * rank, 0, 1))}}};
    const auto with_window = [&](ops::Builder::Inputs more) {
      more.insert(more.end(), window.begin(), window.end());
      return more;
    };
    add(is_transposed ? "conv_transpose" : "conv",
        with_window({{"weight", {constant(weight)}},
                     {"bias", {constant({groups * to})}},
                     {"dilations", {m->integers(draws(rank, 1, 2))}},
                     {"groups", {m->integer(static_cast<int32_t>(groups))}}}));
    const ir::Argument kernel{"kernel_sizes", {m->integers(draws(rank, 2, 4))}};
    add(rank == 3 || is_transposed ? "max_pool" : "l2_pool", with_window({kernel}));
    add("avg_pool",
        with_window({kernel, {"exclude_padding_from_average", {m->flag(is_transposed)}}}));
  }
  compare(1e-5);
}

TEST_F(GpuKernels, PointwiseConvolutions) {
  for (int i = 0; i < kDraws; ++i) {
    const Shape sizes = shape(4, 1, 12);
    ir::ValueId x = input(sizes);
    if (i % 3 > 0)
      x = m->op("transpose",
                {{"x", {x}},
                 {"perm", {i % 3 == 1 ? m->integers({0, 3, 1, 2}) : m->integers({0, 1, 3, 2})}}});
    add("conv",
        {{"x", {x}}, {"weight", {constant({draw(1, 70), sizes[i % 3 == 1 ? 3 : 1], 1, 1})}}});
  }
  compare(1e-5);
}

TEST_F(GpuKernels, CompressedWeights) {
  for (const DType width : {DType::uint1, DType::uint2, DType::uint3, DType::uint4, DType::uint6,
                            DType::uint8, DType::int4, DType::int8}) {
    const int64_t groups = draw(1, 5);
    const int64_t blocks = draw(1, 9);
    const Shape matrix{groups * draw(2, 9), blocks * draw(2, 33)};
    const int count = 1 << bit_width(width);
    const bool is_signed = width == DType::int4 || width == DType::int8;
    const int least = is_signed ? -count / 2 : 0;
    const ir::ValueId codes = literal(integers(matrix, least, least + count - 1).as(width));
    const ir::ValueId weight =
        is_signed ? m->op("constexpr_blockwise_shift_scale",
                          {{"data", {codes}},
                           {"scale", {literal(random_tensor(DType::fp32, {matrix[0], blocks}))}},
                           {"offset", {literal(integers({matrix[0], blocks}, -3, 3).as(width))}}})
                  : m->op("constexpr_lut_to_dense",
                          {{"indices", {codes}},
                           {"lut", {literal(random_tensor(DType::fp32, {groups, 1, count, 1}))}}});
    for (const int rows : {1, 9})
      add("linear", {{"x", {input({rows, matrix[1]})}}, {"weight", {weight}}});
    add("gather", {{"x", {weight}},
                   {"indices", {input(integers({2, 3}, 0, static_cast<int>(matrix[0]) - 1))}}});
  }
  compare(1e-5);
}

TEST_F(GpuKernels, Attention) {
  for (int i = 0; i < kDraws; ++i) {
    const int queries = draw(1, 9);
    const int keys = draw(1, 150);
    const int depth = draw(1, 70);
    ops::Builder::Inputs inputs = {{"query", {input({2, 3, queries, depth})}},
                                   {"key", {input({2, 3, keys, depth})}},
                                   {"value", {input({2, 3, keys, draw(1, 200)})}}};
    if (i % 3 == 1) inputs.push_back({"attn_mask", {input({queries, keys})}});
    if (i % 3 == 2) {
      Tensor mask = integers({1, keys}, 0, 1);
      mask.mutable_values<int32_t>().back() = 1;
      inputs.push_back({"attn_mask", {m->constant(mask.as(DType::boolean))}});
    }
    add("scaled_dot_product_attention", inputs);
  }
  compare(1e-5);
}

TEST_F(GpuKernels, ReductionsAndNorms) {
  for (int i = 0; i < kDraws; ++i) {
    const Shape sizes = shape(3, 2, 30);
    const ir::Argument x{"x", {input(sizes)}};
    const int axis = i % 3;
    const ir::Argument axes{"axes",
                            {i < 6 ? m->integers({axis}) : m->integers({axis, (axis + 1) % 3})}};
    for (const char* op : {"reduce_sum", "reduce_mean", "reduce_max", "reduce_min",
                           "reduce_sum_square", "reduce_l2_norm", "layer_norm"}) {
      add(op, {x, axes});
    }
    add("softmax", {x, {"axis", {m->integer(axis)}}});
    add("layer_norm", {x,
                       {"axes", {m->integers({axis})}},
                       {"gamma", {constant({sizes[axis]})}},
                       {"beta", {constant({sizes[axis]})}}});
    add("instance_norm", {x, {"gamma", {constant({sizes[1]})}}});
  }
  compare(1e-5);
}

TEST_F(GpuKernels, Resizing) {
  for (int i = 0; i < kDraws; ++i) {
    const ir::Argument x{"x", {input(shape(4, 1, 7))}};
    add(i % 2 == 0 ? "resize_bilinear" : "resize_nearest_neighbor",
        {x,
         {"target_size_height", {m->integer(draw(1, 20))}},
         {"target_size_width", {m->integer(draw(1, 20))}}});
    add(i % 2 == 0 ? "upsample_bilinear" : "upsample_nearest_neighbor",
        {x,
         {"scale_factor_height", {m->integer(draw(1, 3))}},
         {"scale_factor_width", {m->integer(draw(1, 3))}}});
  }
  compare(1e-6);
}

TEST_F(GpuKernels, ElementWiseOps) {
  const ir::Argument x{
      "x", {m->op("mul", {{"x", {input({7, 3, 31})}}, {"y", {m->real(7, DType::fp32)}}})}};
  const ir::Argument size{"x", {add("abs", {x})}};
  const ir::Argument y{"y", {input({3, 1})}};
  const ir::Argument alpha{"alpha", {m->real(0.3F, DType::fp32)}};
  const ir::Argument beta{"beta", {m->real(0.8F, DType::fp32)}};
  for (const char* op : {"ceil", "erf", "exp", "floor", "gelu", "relu", "relu6", "round", "sigmoid",
                         "silu", "square", "tanh"})
    add(op, {x});
  for (const char* op : {"inverse", "log", "rsqrt", "sqrt"}) add(op, {size});
  for (const char* op : {"elu", "leaky_relu", "threshold", "thresholded_relu"}) add(op, {x, alpha});
  for (const char* op :
       {"clamped_relu", "clip", "linear_activation", "scaled_tanh", "sigmoid_hard"})
    add(op, {x, alpha, beta});
  for (const char* mode : {"TANH_APPROXIMATION", "SIGMOID_APPROXIMATION"})
    add("gelu", {x, {"mode", {m->text(mode)}}});
  for (const char* op : {"add", "sub", "mul", "real_div", "maximum", "minimum", "pow"})
    add(op, {size, y});
  for (const char* op : {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}) {
    add("select", {{"cond", {m->op(op, {x, y})}}, {"a", x.values}, {"b", y.values}});
  }
  add("prelu", {x, {"alpha", {constant({3})}}});
  add("batch_norm", {x,
                     {"mean", {constant({3})}},
                     {"variance", {m->constant(Tensor::of<float>({3}, {1, 2, 3}))}},
                     {"beta", {constant({3})}}});
  compare(1e-5);
}

TEST_F(GpuKernels, IntegersRoundingAndMovementAreExact) {
  const ir::Argument large{"x", {input(integers({5, 9}, 1 << 24, 1 << 29))}};
  for (const char* op : {"add", "sub", "mul", "maximum", "minimum"})
    add(op, {large, {"y", {input(integers({9}, -3, 3))}}});
  for (const char* narrow : {"int8", "uint8", "int16", "uint16"}) {
    add("cast", {{"x", {m->op("cast", {large, {"dtype", {m->text(narrow)}}})}},
                 {"dtype", {m->text("int32")}}});
  }
  for (int i = 0; i < kDraws; ++i) {
    const Shape sizes = shape(3, 2, 12);
    const ir::ValueId turned =
        add("transpose",
            {{"x", {input(sizes)}}, {"perm", {m->integers({i % 3, (i + 2) % 3, (i + 1) % 3})}}});
    const ir::Argument x{"x", {turned}};
    const ir::Argument scale{"scale", {m->real(1.0F / 256, DType::fp32)}};
    add("reshape", {x, {"shape", {m->integers({static_cast<int32_t>(sizes[0]), -1})}}});
    add("slice_by_index", {x,
                           {"begin", {m->integers({1, 0, -1})}},
                           {"end", {m->integers({12, 12, 0})}},
                           {"stride", {m->integers({1, 2, -1})}}});
    add("tile", {x, {"reps", {m->integers(draws(3, 1, 3))}}});
    add("pad",
        {x, {"pad", {m->integers(draws(4, 0, 3))}}, {"constant_val", {m->real(2, DType::fp32)}}});
    add("concat", {{"values", {turned, add("relu", {x})}},
                   {"axis", {m->integer(i % 3)}},
                   {"interleave", {m->flag(i % 2 == 0)}}});
    add("gather", {x, {"indices", {input(integers({4}, -2, 1))}}, {"axis", {m->integer(i % 3)}}});
    // Some of these are subnormal in fp16.
    add("cast", {{"x", {m->op("mul", {x, {"y", {m->real(1e-4F, DType::fp32)}}})}},
                 {"dtype", {m->text("fp16")}}});
    add("dequantize",
        {{"input",
          {m->op("quantize", {{"input", {turned}}, scale, {"output_dtype", {m->text("int8")}}})}},
         scale});
  }
  compare(0);
}

TEST_F(GpuKernels, WorkPastTheLongestRowOfWorkgroups) {
  add("softmax", {{"x", {input({70'001, 2})}}});
  compare(1e-6);
}

TEST_F(GpuKernels, AnIndexOutOfRangeIsAnErrorThatNamesTheOp) {
  const ir::ValueId picks = input(Tensor::of<int32_t>({2}, {1, 5}));
  const ir::Model model =
      m.finish({m->op("gather", {{"x", {constant({5, 3})}}, {"indices", {picks}}}, "lookup")});
  const runtime::Session session(model, on_gpu());
  EXPECT_TRUE(throws(ErrorCode::bad_argument, {"lookup", "5"}, [&] { session.run(inputs_); }));
  EXPECT_NO_THROW(session.run({{"x0", Tensor::of<int32_t>({2}, {1, 4})}}));
}

}  // namespace
}  // namespace russet::test
