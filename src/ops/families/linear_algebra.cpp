#include <string>
#include <utility>

#include "base/fail.h"
#include "ops/families.h"
#include "ops/shapes.h"

namespace russet::ops {
namespace {

Types linear(const Call& call) {
  Shape shape = call.shape("x");
  const Shape weight = call.shape("weight");
  require(shape.rank() > 0 && weight.rank() == 2 && weight[1] == shape.back(),
          "a weight of shape {} does not suit an input of shape {}", weight, shape);
  if (call.has("bias")) {
    require(call.shape("bias") == Shape{weight[0]}, "'bias' must have the shape [{}], not {}",
            weight[0], call.shape("bias"));
  }
  shape[shape.rank() - 1] = weight[0];
  return {{call.dtype("x"), shape}};
}

/// The shape of an operand once it is transposed.
Shape oriented(const Call& call, std::string_view operand, std::string_view transpose) {
  Shape shape = call.shape(operand);
  const int last = shape.rank() - 1;
  require(last >= 0, "'{}' must not be a scalar", operand);
  if (call.flag(transpose)) {
    require(last > 0, "'{}' is a vector, which cannot be transposed", operand);
    std::swap(shape[last], shape[last - 1]);
  }
  return shape;
}

Shape stack_of(const Shape& matrices) {
  return matrices.slice(0, std::max(matrices.rank() - 2, 0));
}

Types matmul(const Call& call) {
  const Shape x = oriented(call, "x", "transpose_x");
  const Shape y = oriented(call, "y", "transpose_y");
  require(x.back() == y[std::max(y.rank() - 2, 0)], "cannot multiply {} by {}", x, y);
  Shape shape = broadcast(stack_of(x), stack_of(y));
  if (x.rank() > 1) shape.push_back(x[x.rank() - 2]);
  if (y.rank() > 1) shape.push_back(y.back());
  // Types may differ only if one operand is a constant. The other decides.
  const auto is_stored = [&](std::string_view operand) {
    return call.scope().function()[call.input(operand)].constant.has_value();
  };
  return {{call.dtype(is_stored("x") && !is_stored("y") ? "y" : "x"), shape}};
}

/// An equation with its letters renamed a, b, c in the order in which they first appear.
std::string canonical(std::string_view equation) {
  std::string letters;
  std::string result;
  for (const char symbol : equation) {
    if (symbol == ',' || symbol == '-' || symbol == '>') {
      result += symbol;
    } else if (symbol != ' ') {
      if (letters.find(symbol) == std::string::npos) letters += symbol;
      result += static_cast<char>('a' + letters.find(symbol));
    }
  }
  return result;
}

Types einsum(const Call& call) {
  const auto values = call.inputs("values");
  require(values.size() == 2, "'values' must be two tensors, not {}", values.size());
  const std::string equation = canonical(call.text("equation"));
  require(equation == "abcd,adce->abce" || equation == "abc,cbd->abd",
          "the equation must be like 'nchw,nwhu->nchu' or 'chw,whr->chr', not '{}'",
          call.text("equation"));
  const int rank = static_cast<int>(equation.find(','));
  Shape x = call.scope().shape(values[0]);
  Shape y = call.scope().shape(values[1]);
  require(x.rank() == rank && y.rank() == rank && x.back() == y[rank - 3],
          "the shapes {} and {} do not suit the equation '{}'", x, y, call.text("equation"));
  x[rank - 1] = y[rank - 3] = 1;
  return {{call.scope().type(values[0]).dtype, broadcast(x, y)}};
}

Types attention(const Call& call) {
  const Shape query = call.shape("query");
  const Shape key = call.shape("key");
  const Shape value = call.shape("value");
  const int last = query.rank() - 1;
  require(last >= 2 && key.rank() == query.rank() && value.rank() == query.rank() &&
              stack_of(key) == stack_of(query) && key.back() == query.back() &&
              value.slice(0, last) == key.slice(0, last),
          "the query {}, key {} and value {} do not suit one another", query, key, value);
  Shape shape = query;
  shape[last] = key[last - 1];
  if (call.has("attn_mask")) {
    const Shape mask = call.shape("attn_mask");
    require(mask.rank() > 0 && mask.back() == shape.back() && broadcast(shape, mask) == shape,
            "a mask of shape {} does not suit scores of shape {}", mask, shape);
  }
  shape[last] = value.back();
  return {{call.dtype("query"), shape}};
}

std::vector<WeightParameter> matmul_weights(const Call& call) {
  const bool transpose_x = call.flag("transpose_x");
  return {{.name = "x",
           .output_axis = transpose_x ? -1 : -2,
           .first_axis = -2,
           .only_if_stored = true,
           .input = "y"},
          {.name = "y",
           .output_axis = call.flag("transpose_y") ? -2 : -1,
           .first_axis = -2,
           .only_if_stored = true,
           .input = "x",
           .summed_axis = transpose_x && call.shape("x").rank() > 1 ? -2 : -1}};
}

double dense_multiply_adds(const Call& /*call*/, int64_t output_channels, double input_elements) {
  return input_elements * static_cast<double>(output_channels);
}

}  // namespace

void define_linear_algebra_ops(Registry& registry) {
  using enum ir::Opset;
  registry.add("einsum", ios15, "values...: float|int32, equation: string const", einsum);
  registry.add("linear", ios15,
               "x: float|int32, weight: float|int32 const, bias?: float|int32 const", linear);
  registry.add("matmul", ios15,
               "x: float|int32, y: float|int32, transpose_x: bool const = false, "
               "transpose_y: bool const = false",
               matmul);
  registry.add("scaled_dot_product_attention", ios18,
               "query: float, key: float, value: float, attn_mask?: float|bool", attention);

  Traits& layer = registry.traits("linear");
  layer.weights = [](const Call&) {
    return std::vector<WeightParameter>{{.name = "weight", .input = "x", .summed_axis = -1}};
  };
  layer.multiply_adds = dense_multiply_adds;
  layer.integer_form = IntegerForm::layer;
  layer.channel_parameters = {"weight", "bias"};
  layer.channel_axis = [](const Call& call) { return std::optional(call.shape("x").rank() - 1); };

  Traits& product = registry.traits("matmul");
  product.weights = matmul_weights;
  product.multiply_adds = dense_multiply_adds;
  product.integer_form = IntegerForm::product;
  product.operands = {"x", "y"};
  product.may_give_scores = true;

  registry.mark(&Traits::bounds_result, {"scaled_dot_product_attention"});
}

}  // namespace russet::ops
