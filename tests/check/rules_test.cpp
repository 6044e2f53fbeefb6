// Each rule on a model that triggers it and on a near miss, and each rewrite against the original.

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <iterator>
#include <set>

#include "api/checked_output.h"
#include "base/half.h"
#include "check/agreement.h"
#include "check/repair.h"
#include "formats/model_file.h"
#include "formats/package_writer.h"
#include "ops/registry.h"
#include "support/sessions.h"
#include "support/temp_folder.h"
#include "support/test_model.h"

namespace russet::rules {
namespace {

using enum DType;
using ir::Opset;
using ir::ValueId;
using test::random_tensor;
using Inputs = ops::Builder::Inputs;

/// A model in the making, and a sample for it.
struct Draft : test::TestModel {
  using TestModel::TestModel;

  ValueId input(const Tensor& value, const std::string& name = "x") {
    sample.inputs.emplace(name, value);
    return builder().input(name, {value.dtype(), value.shape()});
  }
  ValueId input(DType dtype, const Shape& shape) { return input(random_tensor(dtype, shape)); }
  ValueId weight(DType dtype, const Shape& shape) {
    return builder().constant(random_tensor(dtype, shape, 2));
  }
  ValueId ints(const std::vector<int32_t>& numbers) { return builder().integers(numbers); }
  ValueId op(std::string_view type, Inputs inputs) { return builder().op(type, std::move(inputs)); }

  Sample sample{"the sample"};
};

Tensor halves(std::initializer_list<float> values) {
  return Tensor::of({1, std::ssize(values)}, values).as(fp16);
}

Interface& interface_of(ir::Model& model) { return model.description.interfaces[0]; }

ir::Model relu(Draft& m, DType dtype = fp16) {
  return m.finish({m.op("relu", {{"x", {m.input(dtype, {2, 3})}}})});
}

ir::Model unary(Draft& m, std::string_view type, const Tensor& x) {
  return m.finish({m.op(type, {{"x", {m.input(x)}}})});
}

ir::Model stateful(Draft& m, DType dtype, int64_t width, bool constant = false) {
  const ValueId x = m.input(dtype, {width});
  const ValueId state = m->input("cache", {dtype, {width}, ir::TypeKind::state});
  const ValueId data = constant ? m.weight(dtype, {width}) : x;
  m->append({"write_state", "store", {{"input", {state}}, {"data", {data}}}});
  const ValueId stored = m->typed_op("read_state", {{"input", {state}}}, {dtype, {width}});
  return m.finish({m.op("add", {{"x", {x}}, {"y", {stored}}})});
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

ir::Model padded(Draft& m, const char* mode, const std::vector<int32_t>& amounts) {
  const ValueId x = m.input(fp16, {2, 3, 4, 5});
  return m.finish(
      {m.op("pad", {{"x", {x}}, {"pad", {m.ints(amounts)}}, {"mode", {m->text(mode)}}})});
}

ir::Model product(Draft& m, const Shape& x, const Shape& y) {
  return m.finish({m.op("matmul", {{"x", {m.input(fp16, x)}}, {"y", {m.weight(fp16, y)}}})});
}

struct Case {
  std::string rule;
  /// Builds the trigger, or else the near miss.
  ir::Model (*build)(Draft& m, bool triggers);
  /// How far the rewritten model may be from the original, at Precision::fp32.
  double tolerance = 0;
  /// What the rewritten model must give, where the original is not to be trusted.
  std::vector<double> expected;
  Opset opset = Opset::ios18;
  std::string target;
};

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
       return padded(m, "reflect", {0, bad ? 1 : 0, 2, 1, 0, 0, 1, 2});
     }},
    {"pad-axes",
     [](Draft& m, bool bad) {
       return padded(m, bad ? "replicate" : "constant", {3, 2, 2, 1, 1, 2});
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

std::vector<Case> all_cases() {
  std::vector<Case> cases(std::begin(kInterfaceCases), std::end(kInterfaceCases));
  cases.insert(cases.end(), std::begin(kOpCases), std::end(kOpCases));
  cases.insert(cases.end(), std::begin(kNumberCases), std::end(kNumberCases));
  cases.insert(cases.end(), std::begin(kValidationCases), std::end(kValidationCases));
  return cases;
}

std::vector<Finding> findings_of(const Case& of, const ir::Model& model, const Sample& sample) {
  analysis::BadValueSearch search(model,
                                  test::on_cpu({.threads = 1, .precision = Precision::strict}));
  const bool runs = !sample.inputs.empty() && of.rule != "op-too-new";
  if (runs) search.run(sample, {}, {});
  std::vector<Finding> findings;
  for (const Hit& hit : Checker({.target = of.target}).find(model, runs ? &search : nullptr)) {
    if (hit.finding.rule == of.rule) findings.push_back(hit.finding);
  }
  return findings;
}

Tensor result_of(const ir::Model& model, const Sample& sample) {
  analysis::SampleRunner runner(model, test::on_cpu({.threads = 1, .precision = Precision::fp32}));
  return std::get<Tensor>(runner.run(sample, nullptr, {}, {}).begin()->second.begin()->second);
}

TEST(Rules, EachMatchesItsTriggerAndNotItsNearMiss) {
  std::set<std::string> tested;
  for (const Case& each : all_cases()) {
    tested.insert(each.rule);
    for (const bool triggers : {true, false}) {
      SCOPED_TRACE(each.rule + (triggers ? ", trigger" : ", near miss"));
      Draft draft(each.opset);
      EXPECT_NO_THROW({
        const ir::Model model = each.build(draft, triggers);
        EXPECT_EQ(findings_of(each, model, draft.sample).empty(), !triggers);
      });
    }
  }
  for (const Rule* rule : all_rules())
    EXPECT_TRUE(tested.contains(std::string(rule->id))) << rule->id;
}

TEST(Rules, EachOfTheValidatorsIsBrokenAlone) {
  for (const Case& each : kValidationCases) {
    for (const bool triggers : {true, false}) {
      Draft draft;
      std::set<std::string> broken;
      for (const Finding& it :
           Checker::load_failures(each.build(draft, triggers), Level::warning)) {
        broken.insert(it.rule);
      }
      EXPECT_EQ(broken, triggers ? std::set{each.rule} : std::set<std::string>()) << each.rule;
    }
  }
}

void expect_equal_results(const Case& each) {
  Draft draft(each.opset);
  const ir::Model original = each.build(draft, true);
  ir::Model repaired = original;
  const RepairOptions options{Confidence::low, {&draft.sample, 1}, test::on_cpu({.threads = 1})};
  ASSERT_EQ(repair(repaired, Checker({}), options).changed.at(0).finding.rule, each.rule);

  const test::TempFolder folder;
  formats::write_package(repaired, folder.path());
  repaired = formats::read_model(folder.path());
  EXPECT_TRUE(findings_of(each, repaired, draft.sample).empty());
  EXPECT_TRUE(Checker::load_failures(repaired, Level::warning).empty());
  EXPECT_TRUE(repair(repaired, Checker({}), options).changed.empty());

  const Tensor result = result_of(repaired, draft.sample);
  const Tensor before = result_of(original, draft.sample);
  EXPECT_EQ(result.shape(), before.shape());
  const std::vector<double> actual = test::elements(result);
  const std::vector<double> expected =
      each.expected.empty() ? test::elements(before) : each.expected;
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_NEAR(actual[i], expected[i], each.tolerance);
}

TEST(Rules, EachRewriteKeepsTheResultsAndIsDoneOnce) {
  for (const Rule* rule : all_rules()) {
    if (!rule->rewrite_op && !rule->rewrite_stage && rule->id != kOverflowRule) continue;
    for (const Case& each : all_cases()) {
      SCOPED_TRACE(each.rule);
      if (each.rule != rule->id) continue;
      EXPECT_NO_THROW(expect_equal_results(each));
    }
  }
}

/// The first cell of each row in a page's section "Rules".
std::set<std::string> rules_listed_in(const char* path) {
  std::set<std::string> listed;
  std::ifstream page(path);
  bool in_section = false;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("## ")) in_section = line == "## Rules";
    if (in_section && line.starts_with("| `")) listed.insert(line.substr(3, line.find('`', 3) - 3));
  }
  return listed;
}

TEST(Rules, TheManualAndTheEvidenceListEachAndNoOther) {
  std::set<std::string> ids;
  for (const Rule* rule : all_rules()) EXPECT_TRUE(ids.emplace(rule->id).second) << rule->id;
  EXPECT_EQ(rules_listed_in("docs/checking.md"), ids);
  EXPECT_EQ(rules_listed_in("src/check/README.md"), ids);
}

TEST(Rules, PassOverOpsThatAreUnknownOrMalformed) {
  Draft m;
  const ValueId x = m.input(fp16, {2});
  for (const ops::Definition& definition : ops::all_definitions()) {
    m->typed_op(definition.name, {}, {fp16, {}});
    m->append({std::string(definition.name), "", {{"x", {x}}}});
    Inputs inputs;
    for (const auto& parameter : definition.parameters)
      inputs.push_back({std::string(parameter.name), {x}});
    m->typed_op(definition.name, inputs, {fp16, {}});
  }
  ir::Model model = m.finish({m->typed_op("custom_layer", {{"x", {x}}}, {fp16, {2}})});
  EXPECT_NO_THROW(repair(model, Checker({}), {.min_confidence = Confidence::low}));
}

TEST(Agreement, RefusesOnlyWhereTheOriginalWasSound) {
  const auto agreement = [](std::string_view before, std::string_view after, const Tensor& x) {
    Draft a;
    Draft b;
    const auto build = [&](Draft& m, std::string_view type) {
      return m.finish({m->op(type, {{"x", {m.input(x)}}}, "y")});
    };
    const ir::Model original = build(a, before);
    return require_agreement(original, build(b, after), {&a.sample, 1},
                             test::on_cpu({.threads = 1}), {})
        .samples;
  };
  EXPECT_EQ(agreement("relu", "abs", halves({1, 2})), 1);
  EXPECT_THROW(agreement("relu", "abs", halves({1, -0.25F})), Error);
  EXPECT_EQ(agreement("sqrt", "abs", halves({1, -2})), 1);
  EXPECT_THROW(agreement("abs", "sqrt", halves({1, -2})), Error);
  EXPECT_THROW(agreement("abs", "identity", Tensor::of({2}, {1'000'000, -1})), Error);
}

TEST(CheckedOutput, RefusesAFailureUnlessTheOriginalHadIt) {
  Draft sound;
  Draft failing;
  ir::Model result = padded(failing, "reflect", {1, 1, 1, 1, 1, 1});
  const test::TempFolder originals[2];
  formats::write_package(relu(sound), originals[0].path());
  formats::write_package(result, originals[1].path());
  result.path = originals[0].path();
  EXPECT_THROW(write_checked_package(result, test::TempFolder().path(), {}), Error);
  result.path = originals[1].path();
  EXPECT_NO_THROW(write_checked_package(result, test::TempFolder().path(), {}));
}

TEST(CheckedOutput, InheritsAViolationOnlyOnRequest) {
  constexpr Violations kInherit = Violations::may_inherit;
  Draft sound;
  Draft failing;
  ir::Model result = stateful(failing, fp32, 32);
  const test::TempFolder originals[2];
  formats::write_package(relu(sound), originals[0].path());
  formats::write_package(result, originals[1].path());
  result.path = originals[0].path();
  EXPECT_THROW(write_checked_package(result, test::TempFolder().path(), {}, kInherit), Error);
  result.path = originals[1].path();
  EXPECT_NO_THROW(write_checked_package(result, test::TempFolder().path(), {}, kInherit));
  EXPECT_THROW(write_checked_package(result, test::TempFolder().path(), {}), Error);
  EXPECT_THROW(require_valid_when_written(result), Error);
}

}  // namespace
}  // namespace russet::rules
