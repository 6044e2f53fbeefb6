#include "parity/probes.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "formats/compiled/compiled_model.h"
#include "formats/mil_text/mil_text.h"

namespace russet::parity {

ir::Model Probe::model() const {
  const std::string text =
      fmt::format("program(1.3) {{ func main<ios17>(tensor<{}, [{}]> x) {{ {} }} -> (y); }}", dtype,
                  fmt::join(shape, ", "), body);
  formats::WeightReader no_weights(formats::ModelFolder("."), "", nullptr);
  return formats::model_of_program(formats::parse_program(text, no_weights), std::string(name));
}

Sample Probe::sample() const {
  return {std::string(name), {{"x", Tensor::of<double>(shape, input).as(dtype)}}, true};
}

std::span<const Probe> all_probes() {
  using enum DType;
  // clang-format off
  static const Probe kProbes[] = {
      {"round-ties", "Does round take halves away from zero, or to even?",
       fp16, {6}, {-2.5, -1.5, -0.5, 0.5, 1.5, 2.5},
       "tensor<fp16, [6]> y = round(x = x);"},
      {"cast-to-integer", "Does a cast to int32 truncate, or round?",
       fp16, {4}, {-1.75, -0.5, 0.5, 1.75},
       R"(tensor<int32, [4]> y = cast(x = x, dtype = string("int32"));)"},
      {"quantize-ties", "Which way does quantize round halves?",
       fp16, {6}, {-2.5, -1.5, -0.5, 0.5, 1.5, 2.5},
       R"(tensor<int8, [6]> q = quantize(input = x, scale = fp16(1), output_dtype = string("int8"));
          tensor<fp16, [6]> y = dequantize(input = q, scale = fp16(1));)"},
      {"negative-mod", "Does mod take the sign of the divisor, or of the dividend?",
       int32, {4}, {-7, -1, 1, 7},
       "tensor<int32, [4]> y = mod(x = x, y = int32(3));"},
      {"negative-floor-div", "Does floor_div of negative integers round down?",
       int32, {4}, {-7, -1, 1, 7},
       "tensor<int32, [4]> y = floor_div(x = x, y = int32(2));"},
      {"large-integers", "Is int32 arithmetic exact above 2^24?",
       int32, {2}, {16'777'217, 1'073'741'825},
       "tensor<int32, [2]> y = sub(x = x, y = tensor<int32, [2]>([16777216, 1073741824]));"},
      {"argmax-ties", "Does reduce_argmax give the first of equal values?",
       fp16, {5}, {0, 3, 1, 3, 3},
       "tensor<int32, [1]> y = reduce_argmax(x = x, axis = int32(0), keep_dims = bool(true), "
       R"(output_dtype = string("int32"));)"},
      {"argsort-ties", "Does a descending argsort keep equal values in their order?",
       fp16, {5}, {1, 3, 1, 3, 3},
       "tensor<int32, [5]> y = argsort(x = x, axis = int32(0), ascending = bool(false));"},
      {"negative-base", "Does pow take a negative base to a whole power?",
       fp16, {3}, {-2, -1.5, 2},
       "tensor<fp16, [3]> y = pow(x = x, y = fp16(3));"},
      {"inverse-epsilon", "Is epsilon added to the input of inverse, or is it a floor?",
       fp16, {3}, {0, 0.25, 1},
       "tensor<fp16, [3]> y = inverse(x = x, epsilon = fp16(0.5));"},
      {"l2-norm-epsilon", "Is epsilon added to the sum of squares of l2_norm, or to its root?",
       fp16, {1, 1, 1, 2}, {0.25, 0.5},
       "tensor<fp16, [1, 1, 1, 2]> y = l2_norm(x = x, epsilon = fp16(4));"},
      {"mean-overflow", "Does an fp16 reduce_mean sum in a wider type?",
       fp16, {4}, {30'000, 30'000, 30'000, 30'000},
       "tensor<fp16, [1]> y = reduce_mean(x = x, axes = tensor<int32, [1]>([0]), "
       "keep_dims = bool(true));"},
      {"norm-overflow", "Does an fp16 layer_norm square its input in a wider type?",
       fp16, {1, 4}, {-900, -300, 300, 900},
       "tensor<fp16, [1, 4]> y = layer_norm(x = x, axes = tensor<int32, [1]>([1]), "
       "epsilon = fp16(0.001));"},
      {"ceil-mode-average", "What does avg_pool divide by where ceil_mode passes the edge?",
       fp16, {1, 1, 1, 5}, {1, 2, 3, 4, 8},
       "tensor<fp16, [1, 1, 1, 3]> y = avg_pool(x = x, kernel_sizes = tensor<int32, [2]>([1, 2]), "
       R"(strides = tensor<int32, [2]>([1, 2]), pad_type = string("custom"), )"
       "pad = tensor<int32, [4]>([0, 0, 0, 0]), exclude_padding_from_average = bool(false), "
       "ceil_mode = bool(true));"},
      {"nearest-resize", "Which pixel is nearest when the sizes are no multiples?",
       fp16, {1, 1, 1, 3}, {1, 2, 4},
       "tensor<fp16, [1, 1, 1, 7]> y = resize_nearest_neighbor(x = x, "
       "target_size_height = int32(1), target_size_width = int32(7));"},
  };
  // clang-format on
  return kProbes;
}

}  // namespace russet::parity
