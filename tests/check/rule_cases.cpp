#include "check/rule_cases.h"

#include <cmath>

#include "base/half.h"

namespace russet::rules {

Tensor halves(std::initializer_list<float> values) {
  return Tensor::of({1, std::ssize(values)}, values).as(fp16);
}

ir::Model relu(Draft& m, DType dtype) {
  return m.finish({m.op("relu", {{"x", {m.input(dtype, {2, 3})}}})});
}

ir::Model stateful(Draft& m, DType dtype, int64_t width, bool constant) {
  const ValueId x = m.input(dtype, {width});
  const ValueId state = m->input("cache", {dtype, {width}, ir::TypeKind::state});
  const ValueId data = constant ? m.weight(dtype, {width}) : x;
  m->append({"write_state", "store", {{"input", {state}}, {"data", {data}}}});
  const ValueId stored = m->typed_op("read_state", {{"input", {state}}}, {dtype, {width}});
  return m.finish({m.op("add", {{"x", {x}}, {"y", {stored}}})});
}

ir::Model padded(Draft& m, const char* mode, const std::vector<int32_t>& amounts) {
  const ValueId x = m.input(fp16, {2, 3, 4, 5});
  return m.finish(
      {m.op("pad", {{"x", {x}}, {"pad", {m.ints(amounts)}}, {"mode", {m->text(mode)}}})});
}

namespace {

Interface& interface_of(ir::Model& model) { return model.description.interfaces[0]; }

ir::Model unary(Draft& m, std::string_view type, const Tensor& x) {
  return m.finish({m.op(type, {{"x", {m.input(x)}}})});
}

ir::Model pipeline_of(const ir::Model& stage) {
  ir::Model pipeline = stage;
  pipeline.body = ir::Pipeline{.stages = {stage}};
  return pipeline;
}

ir::Model scaled_weight(Draft& m, ValueId data, const Tensor& scale) {
  const ValueId weight =
      m.op("constexpr_blockwise_shift_scale", {{"data", {data}}, {"scale", {m->constant(scale)}}});
  return m.finish({m.op("linear", {{"x", {m.input(fp16, {1, 4})}}, {"weight", {weight}}})});
}

ir::Model gather(Draft& m, int32_t index) {
  const ValueId indices = m.input(Tensor::of({2}, {0, index}), "i");
  return m.finish({m.op("gather", {{"x", {m.input(fp16, {5, 2})}}, {"indices", {indices}}})});
}

ir::Model product(Draft& m, const Shape& x, const Shape& y) {
  return m.finish({m.op("matmul", {{"x", {m.input(fp16, x)}}, {"y", {m.weight(fp16, y)}}})});
}

const Case kInterfaceCases[] = {
    {.rule = "model-too-new",
     .build =
         [](Draft& m, bool bad) {
           ir::Model model = relu(m);
           model.specification_version += bad ? 1 : 0;
           return model;
         },
     .opset = Opset::ios17,
     .target = "iOS17"},
    {.rule = "op-too-new",
     .build =
         [](Draft& m, bool bad) {
           ir::Model model = m.finish({m.op("fill_like", {{"ref_tensor", {m.input(fp16, {2})}}})});
           std::get<ir::Program>(model.body).functions[0].opset = bad ? Opset::ios15 : Opset::ios16;
           return model;
         }},
    {.rule = "feature-too-new",
     .build =
         [](Draft& m, bool bad) {
           ir::Model pipeline = pipeline_of(relu(m));
           pipeline.specification_version = 7;
           std::get<ir::Pipeline>(pipeline.body).stages[0].specification_version = bad ? 6 : 7;
           return pipeline;
         },
     .opset = Opset::ios15},
    {"pipeline-mismatch",
     [](Draft& m, bool bad) {
       ir::Model pipeline = pipeline_of(relu(m));
       interface_of(pipeline).outputs[0].summary = "Descriptions may differ";
       if (bad) interface_of(pipeline).outputs[0].dtype = fp32;
       return pipeline;
     }},
    {"input-shape",
     [](Draft& m, bool bad) {
       ir::Model model = relu(m);
       interface_of(model).inputs[0].enumerated_shapes = {{2, 3}};
       if (bad) interface_of(model).inputs[0].shape = {3, 2};
       return model;
     }},
    {"flexible-limits",
     [](Draft& m, bool bad) {
       ir::Model model = relu(m);
       interface_of(model).inputs[0].enumerated_shapes.assign(bad ? 129 : 128, {2, 3});
       return model;
     }},
    {"state-type", [](Draft& m, bool bad) { return stateful(m, bad ? fp32 : fp16, 32); }},
    {"state-width", [](Draft& m, bool bad) { return stateful(m, fp16, bad ? 270 : 256); }},
    {.rule = "no-inputs",
     .build =
         [](Draft& m, bool bad) {
           const ValueId x = bad ? m.weight(fp16, {2}) : m.input(fp16, {2});
           return m.finish({m.op("relu", {{"x", {x}}})});
         },
     .opset = Opset::ios17},
    {.rule = "no-inputs",
     .build =
         [](Draft& m, bool bad) {
           ir::Model model = m.finish({m.op("relu", {{"x", {m.weight(fp16, {2})}}})});
           model.specification_version = bad ? 8 : 9;
           return model;
         },
     .opset = Opset::ios17},
    {"model-size",
     [](Draft& m, bool bad) {
       m->constant(ir::Constant(fp16, {bad ? 600 : 400, 1'000'000}, [] { return Tensor(); }));
       ir::Model model = relu(m);
       m.sample = {};
       return model;
     }},
    {"integers-as-floats",
     [](Draft& m, bool bad) {
       ir::Model model = unary(m, "abs", Tensor::of({1}, {2049}));
       if (bad) model.lowered_from = "NeuralNetwork";
       return model;
     }},
    {"shape-range",
     [](Draft& m, bool bad) {
       ir::Model model = relu(m);
       interface_of(model).inputs[0].size_ranges = {{2, bad ? 4 : 2}, {3, 3}};
       return model;
     }},
};

const Case kOpCases[] = {
    {"int32-linear",
     [](Draft& m, bool bad) {
       const DType dtype = bad ? int32 : fp32;
       const ValueId x = m.input(Tensor::of({1, 2}, {16'777'217, -3}).as(dtype));
       const ValueId weight = m->constant(Tensor::of({2, 2}, {1, 2, 3, 4}).as(dtype));
       const ValueId bias = m->constant(Tensor::of({2}, {10, 20}).as(dtype));
       return m.finish({m.op("linear", {{"x", {x}}, {"weight", {weight}}, {"bias", {bias}}})});
     },
     0,
     {16'777'221, 50'331'659}},
    {"not-constant",
     [](Draft& m, bool bad) {
       const ValueId x = m.input(fp32, {2, 3});
       const ValueId weight = m.op("relu", {{"x", {bad ? x : m.weight(fp32, {2, 3})}}});
       return m.finish({m.op("linear", {{"x", {x}}, {"weight", {weight}}})});
     },
     1e-6},
    {"pad-axes",
     [](Draft& m, bool bad) {
       return padded(m, "reflect", {0, bad ? 1 : 0, bad ? 2 : 0, bad ? 1 : 0, 0, 0, 1, 2});
     }},
    {"pad-axes",
     [](Draft& m, bool bad) {
       return padded(m, bad ? "replicate" : "constant", {3, 2, 2, 1, 1, 2});
     }},
    {"pad-axes",
     [](Draft& m, bool bad) {
       return padded(m, "replicate", {bad ? 1 : 0, 0, 0, 0, 0, 1});
     }},
    {"pad-width",
     [](Draft& m, bool bad) {
       return padded(m, "replicate", {0, bad ? 6 : 5});
     }},
    {"missing-parameter",
     [](Draft& m, bool bad) {
       Inputs inputs = {{"x", {m.input(fp32, {1, 2, 5})}}, {"weight", {m.weight(fp32, {4, 2, 3})}},
                        {"strides", {m.ints({1})}},        {"pad_type", {m->text("same")}},
                        {"dilations", {m.ints({1})}},      {"groups", {m->integer(1)}}};
       if (!bad) inputs.push_back({"pad", {m.ints({0, 0})}});
       return m.finish({m.op("conv", inputs)});
     }},
    {"missing-parameter",
     [](Draft& m, bool bad) {
       Inputs inputs = {{"x", {m.input(fp32, {4})}}};
       if (!bad) inputs.push_back({"mode", {m->text("EXACT")}});
       return m.finish({m.op("gelu", inputs)});
     }},
    {"returned-state",
     [](Draft& m, bool bad) {
       const ValueId state = m->input("cache", {fp16, {32}, ir::TypeKind::state});
       const ValueId data = m.op("relu", {{"x", {m.input(fp16, {32})}}});
       m->append({"write_state", "store", {{"input", {state}}, {"data", {data}}}});
       return m.finish({bad ? data : m.op("tanh", {{"x", {data}}})});
     }},
    {"ceil-average",
     [](Draft& m, bool bad) {
       return m.finish({m.op("avg_pool", {{"x", {m.input(fp32, {1, 1, bad ? 3 : 4})}},
                                          {"kernel_sizes", {m.ints({2})}},
                                          {"strides", {m.ints({2})}},
                                          {"pad_type", {m->text("valid")}},
                                          {"ceil_mode", {m->flag(true)}}})});
     }},
    {"attention-batch",
     [](Draft& m, bool bad) {
       const ValueId x = m.input(fp32, {bad ? 10 : 9, 1, 2, 2});
       const ValueId scores = m.op("matmul", {{"x", {x}}, {"y", {x}}});
       const ValueId biased = m.op("add", {{"x", {scores}}, {"y", {m.weight(fp32, {2, 2})}}});
       return m.finish({m.op("softmax", {{"x", {biased}}})});
     }},
    {"paired-shapes",
     [](Draft& m, bool bad) {
       const ValueId x = m.input(fp32, {2});
       ir::Model model =
           m.finish({m.op("add", {{"x", {x}}, {"y", {m.input(random_tensor(fp32, {2}), "y")}}})});
       for (int i = 0; i < (bad ? 2 : 1); ++i)
         interface_of(model).inputs[i].enumerated_shapes = {{2}, {4}};
       return model;
     }},
    {"image-shape",
     [](Draft& m, bool bad) {
       ir::Model model = m.finish({m.op("relu", {{"x", {m.input(fp32, {1, 3, 2, 4})}}})});
       interface_of(model).outputs[0].kind = FeatureKind::image;
       interface_of(model).outputs[0].shape = {2, bad ? 5 : 4};
       return model;
     }},
    {"malformed-model",
     [](Draft& m, bool bad) {
       ir::Model model = relu(m);
       model.body = ir::ForeignModel{{"tree ensemble regressor"}, "a node is missing", bad};
       m.sample.inputs.clear();
       return model;
     }},
    {"grouped-dilated-conv",
     [](Draft& m, bool bad) {
       return m.finish({m.op("conv", {{"x", {m.input(fp32, {1, 16, 12})}},
                                      {"weight", {m.weight(fp32, {4, 8, 3})}},
                                      {"bias", {m.weight(fp32, {4})}},
                                      {"groups", {m->integer(2)}},
                                      {"dilations", {m.ints({bad ? 2 : 1})}}})});
     },
     1e-5},
    {"constant-state", [](Draft& m, bool bad) { return stateful(m, fp16, 32, bad); }},
    {"scaled-palette",
     [](Draft& m, bool bad) {
       const Tensor codes = Tensor::of({4, 4}, {0, 1, 2, 3, 3, 1, 0, 0, 2, 2, 1, 3, 0, 3, 2, 1});
       const Tensor tables = Tensor::of({2, 1, 4, 1}, {-3, 1, 2, 5, 7, -2, 0, 4});
       const ValueId data =
           m.op("constexpr_lut_to_dense", {{"indices", {m->constant(codes.as(uint2))}},
                                           {"lut", {m->constant(tables.as(bad ? fp16 : int8))}}});
       return scaled_weight(m, data, Tensor::of({4, 1}, {0.5F, 2.0F, 0.25F, 3.0F}).as(fp16));
     },
     1e-5},
    {"rank-limit",
     [](Draft& m, bool bad) {
       const auto split = bad ? std::vector{2, 3, 1, 2, 2, 5, 1} : std::vector{2, 3, 2, 2, 5};
       const auto order = bad ? std::vector{4, 5, 0, 2, 1, 3, 6} : std::vector{3, 4, 0, 1, 2};
       ValueId x = m.op("reshape", {{"x", {m.input(fp16, {6, 20})}}, {"shape", {m.ints(split)}}});
       x = m.op("transpose", {{"x", {x}}, {"perm", {m.ints(order)}}});
       return m.finish({m.op("reshape", {{"x", {x}}, {"shape", {m.ints({10, -1})}}})});
     }},
    {"empty-tensor",
     [](Draft& m, bool bad) {
       const ValueId x = m.input(fp16, {2, 3});
       const ValueId other = m.weight(fp16, {bad ? 0 : 1, 3});
       return m.finish({m.op("concat", {{"values", {x, other, x}}, {"axis", {m->integer(0)}}})});
     }},
    {"empty-tensor",
     [](Draft& m, bool bad) {
       const DType dtype = bad ? fp16 : int32;
       const std::vector<ValueId> lists = {m.input(dtype, {2}), m.weight(dtype, {0})};
       return m.finish({m.op("concat", {{"values", lists}, {"axis", {m->integer(0)}}})});
     }},
    {"resize-zero",
     [](Draft& m, bool bad) {
       return m.finish({m.op("resize", {{"x", {m.input(fp32, {1, 2, 3})}},
                                        {"shape", {m.ints({1, bad ? 0 : 2, 6})}},
                                        {"resized_dims", {m->constant(Tensor::of({}, {2U}))}}})});
     }},
    {"vector-matmul",
     [](Draft& m, bool bad) {
       return product(m, {3}, bad ? Shape{2, 3, 4} : Shape{3, 4});
     },
     1e-6},
    {"vector-matmul",
     [](Draft& m, bool bad) {
       return product(m, {2, 3}, bad ? Shape{3} : Shape{3, 1});
     },
     1e-6},
    {"vector-matmul",
     [](Draft& m, bool bad) {
       return bad ? product(m, {3}, {3}) : product(m, {1, 3}, {3, 1});
     },
     1e-6},
    {"squeeze-size",
     [](Draft& m, bool bad) {
       const ValueId x = m.input(fp16, {1, bad ? 2 : 1, 3});
       return m.finish({m.op("squeeze", {{"x", {x}}, {"axes", {m.ints({0, 1})}}})});
     }},
    {"declared-shape",
     [](Draft& m, bool bad) {
       const ValueId x = m.input(fp16, {2, 3});
       m.sample = {};
       return m.finish({m->typed_op("relu", {{"x", {x}}}, {fp16, {2, bad ? 4 : Shape::kUnknown}})});
     }},
    {"fp32-compute",
     [](Draft& m, bool bad) {
       const ValueId x = m.input(bad ? fp32 : fp16, {2, 2});
       return m.finish({m.op("matmul", {{"x", {x}}, {"y", {x}}})});
     }},
    {"topk-indices",
     [](Draft& m, bool bad) {
       const ValueId x = m.input(fp16, {4});
       const std::vector top = {m->value("best", {fp16, {1}}), m->value("where", {int32, {1}})};
       m->append({"topk", "top", {{"x", {x}}}, top});
       return m.finish({bad ? m.op("gather", {{"x", {x}}, {"indices", {top[1]}}}) : top[1]});
     }},
    {"block-scales",
     [](Draft& m, bool bad) {
       return scaled_weight(m, m.weight(int8, {2, 4}), random_tensor(fp16, {2, bad ? 2 : 1}));
     }},
};

const Case kNumberCases[] = {
    {"overflow",
     [](Draft& m, bool bad) {
       const ValueId x = m.op("exp", {{"x", {m.input(halves({1, bad ? 12.0F : 11.0F}))}}});
       return m.finish({m.op("log", {{"x", {x}}})});
     },
     1e-5,
     {1, 12}},
    {"nan",
     [](Draft& m, bool bad) {
       return unary(m, "sqrt", halves({1, bad ? -1.0F : 0.0F}));
     }},
    {"near-fp16-limit",
     [](Draft& m, bool bad) { return unary(m, "square", halves({bad ? 200.0F : 180.0F})); }},
    {"product-range",
     [](Draft& m, bool bad) {
       const ValueId x = m.input(halves({bad ? 33.0F : 32.0F}));
       return m.finish({m.op("linear", {{"x", {x}}, {"weight", {m->constant(halves({1000}))}}})});
     }},
    {"softplus-range",
     [](Draft& m, bool bad) {
       return unary(m, "softplus", halves({-20, -1, 0, 2, bad ? 11.0F : 10.0F}));
     },
     1e-5},
    {"log-sum-exp-range",
     [](Draft& m, bool bad) {
       const ValueId x = m.input(halves({-3, 10, bad ? 11.0F : 10.0F}));
       return m.finish({m.op("reduce_log_sum_exp", {{"x", {x}}, {"axes", {m.ints({-1})}}})});
     },
     1e-5},
    {"infinite-mask",
     [](Draft& m, bool bad) {
       const float masked = bad ? -INFINITY : -kHalfMax;
       const ValueId mask = m->constant(halves({masked, masked}));
       const ValueId scores = m.op("add", {{"x", {m.input(halves({0, 0}))}}, {"y", {mask}}});
       return m.finish({m.op("softmax", {{"x", {scores}}})});
     },
     0,
     {0.5, 0.5}},
    {"pow-base-two",
     [](Draft& m, bool bad) {
       const ValueId y = m.input(Tensor::of({3}, {-1.0F, 0.0F, 5.0F}));
       return m.finish({m.op("pow", {{"x", {m->real(bad ? 2 : 3, fp32)}}, {"y", {y}}})});
     },
     1e-4,
     {0.5, 1, 32}},
    {"zero-scale",
     [](Draft& m, bool bad) {
       const Tensor scales = Tensor::of({2, 1}, {1.0F, bad ? 1e-8F : 1e-7F}).as(fp16);
       return scaled_weight(m, m.weight(int8, {2, 4}), scales);
     }},
    {"same-lower-pool",
     [](Draft& m, bool bad) {
       return m.finish({m.op("avg_pool", {{"x", {m.input(fp16, {1, 2, 5})}},
                                          {"kernel_sizes", {m.ints({2})}},
                                          {"pad_type", {m->text(bad ? "same_lower" : "same")}}})});
     }},
    {"transposed-size",
     [](Draft& m, bool bad) {
       return m.finish({m.op("conv_transpose", {{"x", {m.input(fp16, {1, 2, 4})}},
                                                {"weight", {m.weight(fp16, {2, 1, 3})}},
                                                {"strides", {m.ints({2})}},
                                                {"pad_type", {m->text("custom")}},
                                                {"pad", {m.ints({1, 1})}},
                                                {"dilations", {m.ints({1})}},
                                                {"groups", {m->integer(1)}},
                                                {"output_shape", {m.ints({1, 1, bad ? 8 : 7})}}})});
     }},
    {"negative-index", [](Draft& m, bool bad) { return gather(m, bad ? -2 : 3); }},
    {"negative-index",
     [](Draft& m, bool bad) {
       const ValueId indices = m->constant(Tensor::of({2, 2}, {0, bad ? -1 : 1, bad ? -2 : 2, 0}));
       return m.finish({m.op("scatter_nd", {{"data", {m.input(fp16, {5, 3})}},
                                            {"indices", {indices}},
                                            {"updates", {m.weight(fp16, {2})}}})});
     }},
    {"index-range", [](Draft& m, bool bad) { return gather(m, bad ? 5 : 4); }},
    {"narrowing-cast",
     [](Draft& m, bool bad) {
       const ValueId x = m.input(Tensor::of({2}, {-32768, bad ? 32768 : 32767}));
       const ValueId narrow = m.op("cast", {{"x", {x}}, {"dtype", {m->text("int16")}}});
       return m.finish({m.op("cast", {{"x", {narrow}}, {"dtype", {m->text("int32")}}})});
     },
     0,
     {-32768, 32768}},
};

/// For a model that cannot be run.
ir::Model unrun(Draft& m, ir::Model model) {
  m.sample.inputs.clear();
  return model;
}

ir::Model two_inputs(Draft& m, const std::string& second = "z") {
  const ValueId x = m.input(fp16, {2});
  const ValueId z = m.input(random_tensor(fp16, {2}), second);
  return m.finish({m.op("add", {{"x", {x}}, {"y", {z}}})});
}

ir::Model suppression_stage(DType dtype, int version) {
  const auto array = [&](const char* name) {
    return FeatureDescription{.name = name, .dtype = dtype, .shape = {3, 4}};
  };
  const Interface interface {
    .inputs = {array("a"), array("b")}, .outputs = { array("c"), array("d") }
  };
  return {.specification_version = version,
          .description = {{interface}},
          .body = ir::NonMaximumSuppression{.confidence_input = "a",
                                            .coordinates_input = "b",
                                            .confidence_output = "c",
                                            .coordinates_output = "d"}};
}

/// Each trigger breaks its own rule and no other.
const Case kValidationCases[] = {
    {"feature-lists",
     [](Draft& m, bool bad) {
       ir::Model pipeline = pipeline_of(relu(m));
       if (bad) interface_of(pipeline).outputs.clear();
       return unrun(m, pipeline);
     }},
    {"optional-feature",
     [](Draft& m, bool bad) {
       ir::Model model = two_inputs(m);
       (bad ? interface_of(model).outputs : interface_of(model).inputs)[0].optional = true;
       return model;
     }},
    {"flexible-sizes",
     [](Draft& m, bool bad) {
       ir::Model model = relu(m);
       interface_of(model).outputs[0].size_ranges = {{2, 2}, {3, bad ? 2 : 3}};
       return model;
     }},
    {"mixed-flexibility",
     [](Draft& m, bool bad) {
       ir::Model model = two_inputs(m);
       interface_of(model).inputs[0].enumerated_shapes = {{2}, {4}};
       interface_of(model).inputs[1].size_ranges = {{2, bad ? 4 : 2}};
       return model;
     }},
    {"function-list",
     [](Draft& m, bool bad) {
       ir::Model model = relu(m);
       interface_of(model).function = "main";
       model.description.default_function = bad ? "" : "main";
       return model;
     }},
    {"predicted-feature",
     [](Draft& m, bool bad) {
       ir::Model pipeline = pipeline_of(relu(m));
       interface_of(pipeline).label_output = interface_of(pipeline).outputs[0].name;
       std::get<ir::Pipeline>(pipeline.body).kind =
           bad ? ir::Pipeline::Kind::classifier : ir::Pipeline::Kind::regressor;
       return unrun(m, pipeline);
     }},
    {"updatable",
     [](Draft& m, bool bad) {
       ir::Model model = relu(m);
       model.training.is_updatable = bad;
       return model;
     }},
    {"value-name", [](Draft& m, bool bad) { return two_inputs(m, bad ? "tensor" : "tensors"); }},
    {"description-mismatch",
     [](Draft& m, bool bad) {
       ir::Model model = relu(m);
       if (bad) interface_of(model).inputs[0].dtype = fp32;
       return unrun(m, model);
     }},
    {"unused-input",
     [](Draft& m, bool bad) {
       if (!bad) return two_inputs(m);
       m.input(halves({1}), "z");
       return relu(m);
     }},
    {"pipeline-stages",
     [](Draft& m, bool bad) {
       ir::Model pipeline = pipeline_of(relu(m));
       auto& body = std::get<ir::Pipeline>(pipeline.body);
       body.stages.push_back(body.stages[0]);
       body.names = {"one", bad ? "one" : "two"};
       return unrun(m, pipeline);
     }},
    {"suppression", [](Draft&, bool bad) { return suppression_stage(fp32, bad ? 4 : 5); }},
};

}  // namespace

std::vector<Case> all_cases() {
  std::vector<Case> cases(std::begin(kInterfaceCases), std::end(kInterfaceCases));
  cases.insert(cases.end(), std::begin(kOpCases), std::end(kOpCases));
  cases.insert(cases.end(), std::begin(kNumberCases), std::end(kNumberCases));
  cases.insert(cases.end(), std::begin(kValidationCases), std::end(kValidationCases));
  return cases;
}

std::span<const Case> validation_cases() { return kValidationCases; }

}  // namespace russet::rules
