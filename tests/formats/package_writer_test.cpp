#include "formats/package_writer.h"

#include "base/paths.h"
#include "formats/model_file.h"
#include "formats/specification.h"
#include "support/expect_error.h"
#include "support/temp_folder.h"
#include "support/test_model.h"

namespace russet::test {
namespace {

using formats::read_model;

constexpr const char* kSpecification = "/Data/com.apple.CoreML/model.mlmodel";
constexpr const char* kWeightFile = "/Data/com.apple.CoreML/weights/weight.bin";

ir::Function& main_of(ir::Model& model) { return std::get<ir::Program>(model.body).functions[0]; }

ir::Model model_of_constants(const std::vector<ir::Constant>& constants,
                             ir::Opset opset = ir::Opset::ios18) {
  TestModel model(opset);
  for (const ir::Constant& constant : constants) model->constant(constant);
  return model.finish({model->input("x", {DType::fp32, {1}})});
}

class PackageWriterTest : public testing::Test {
 protected:
  ir::Model round_trip(const ir::Model& model, const std::string& name = "out") {
    remove_tree(scratch / name);
    make_folders(scratch / name);
    formats::write_package(model, scratch / name);
    return read_model(scratch / name);
  }

  TempFolder scratch;
};

TEST_F(PackageWriterTest, ConstantsOfEveryTypeAndSizeSurvive) {
  std::vector<ir::Constant> constants = {ir::Constant({2}, {"", "grüß"})};
  for (int code = 0; code < static_cast<int>(DType::string); ++code) {
    for (const Shape& shape : {Shape{}, Shape{0, 2}, Shape{9}, Shape{3, 7}}) {
      std::vector<int64_t> numbers(shape.count());
      for (int64_t i = 0; i < shape.count(); ++i) numbers[i] = i * i * 37 - 301;
      constants.emplace_back(Tensor::of<int64_t>(shape, numbers).as(static_cast<DType>(code)));
    }
  }
  for (const ir::Opset opset : {ir::Opset::ios15, ir::Opset::ios26}) {
    ir::Model read = round_trip(model_of_constants(constants, opset));
    const ir::Function& function = main_of(read);
    ASSERT_EQ(function.body.operations.size(), constants.size());
    for (size_t i = 0; i < constants.size(); ++i) {
      const ir::Constant found = function[function.body.operations[i].outputs[0]].constant.value();
      EXPECT_EQ(found.dtype(), constants[i].dtype());
      EXPECT_EQ(found.shape(), constants[i].shape());
      EXPECT_EQ(found.strings(), constants[i].strings());
      if (i == 0) continue;
      EXPECT_EQ(elements(found.tensor()), elements(constants[i].tensor()));
    }
  }
}

TEST_F(PackageWriterTest, WeightsAreMadeOneAtATimeAndStoredOnce) {
  std::weak_ptr<const void> last;
  int made = 0;
  const auto lazy = [&](float value) {
    return ir::Constant(DType::fp32, {16}, [&, value] {
      EXPECT_TRUE(last.expired());
      ++made;
      const auto owner = std::make_shared<std::vector<float>>(16, value);
      last = owner;
      return Tensor(DType::fp32, {16}, owner->data(), owner);
    });
  };
  const ir::Constant shared = lazy(1);
  round_trip(model_of_constants({shared, lazy(2), shared, lazy(2)}));
  EXPECT_EQ(made, 3);
  EXPECT_EQ(scratch.read(std::string("out") + kWeightFile).size(), 64U + 2 * 128);
}

TEST_F(PackageWriterTest, BytesDependOnContentsAlone) {
  const auto model = [](uint32_t seed) {
    return model_of_constants({ir::Constant(random_tensor(DType::fp16, {20}, seed))});
  };
  round_trip(round_trip(model(1), "a"), "b");
  round_trip(model(2), "c");
  for (const std::string file : {"/Manifest.json", kSpecification, kWeightFile}) {
    EXPECT_EQ(scratch.read("a" + file), scratch.read("b" + file));
  }
  EXPECT_NE(scratch.read("a/Manifest.json"), scratch.read("c/Manifest.json"));
}

TEST_F(PackageWriterTest, UnknownFieldsSurviveAnEdit) {
  std::vector<std::string> marks;
  const auto mark = [&](Proto message) {
    return message.text(99, marks.emplace_back("mark " + std::to_string(marks.size()) + "."));
  };
  const Proto type = tensor_type(kInt32, {1});
  const Proto op =
      mark(const_op(mark(declaration("y", type)), mark(integers_value(type, {1})))
               .message(field::operation::kAttributes, entry("attribute", mark(Proto()))));
  const Proto typed = Proto()
                          .text(field::operation::kType, "fill")
                          .message(field::operation::kOutputs, declaration("z", mark(type)));
  const Proto program = mark(program_of(mark(function_of(mark(block_of({op, typed}))))));
  const Proto array = mark(
      Proto().integer(field::array_feature_type::kDataType, field::array_feature_type::kFloat32));
  const Proto feature = mark(Proto()
                                 .text(field::feature_description::kName, "x")
                                 .message(field::feature_description::kType,
                                          mark(wrap(field::feature_type::kMultiArrayType, array))));
  const Proto description = mark(wrap(field::model_description::kInput, feature)
                                     .message(field::model_description::kMetadata, mark(Proto())));
  Proto stages =
      wrap(field::pipeline::kModels, mark(wrap(field::model::kDescription, description)
                                              .message(field::model::kMlProgram, program)));
  stages
      .message(field::pipeline::kModels, wrap(field::model::kNonMaximumSuppression, mark(Proto())))
      .message(field::pipeline::kModels, wrap(field::model::kGlmRegressor, mark(Proto())));
  Proto whole = mark(Proto()
                         .integer(field::model::kSpecificationVersion, 8)
                         .message(field::model::kPipelineClassifier,
                                  mark(wrap(field::pipeline_classifier::kPipeline, mark(stages)))));

  ir::Model model = read_model(scratch.write("in.mlmodel", whole.take()));
  ir::Model& stage = std::get<ir::Pipeline>(model.body).stages[0];
  stage.description.metadata.author = "edited";
  stage.description.interfaces[0].inputs[0].dtype = DType::fp16;
  main_of(stage).opset = ir::Opset::ios18;

  ir::Model read = round_trip(model);
  const std::string written = scratch.read(std::string("out") + kSpecification);
  for (const std::string& text : marks) {
    EXPECT_NE(written.find(text), std::string::npos) << text;
    EXPECT_EQ(written.find(text), written.rfind(text)) << text;
  }
  ir::Model& read_stage = std::get<ir::Pipeline>(read.body).stages[0];
  EXPECT_EQ(read_stage.description, stage.description);
  EXPECT_EQ(main_of(read_stage).opset, ir::Opset::ios18);
  EXPECT_EQ(read.specification_version, 9);
}

TEST_F(PackageWriterTest, EveryKindOfFeatureSurvives) {
  using enum FeatureKind;
  const Interface interface = {
      .function = "first",
      .inputs =
          {{"a", "an array", array, DType::int32, {1, 2}, {{1, 2}, {3, 4}}},
           {.name = "b", .size_ranges = {{0, 5}, {2}}, .optional = true, .default_value = 0.5},
           {.name = "c", .dtype = DType::int32, .optional = true, .default_value = -3},
           {"d", "", image, DType::fp32, {4, 6}, {{4, 6}, {8, 2}}, {}, ColorSpace::bgr},
           {"e", "", image, DType::fp32, {4, 6}, {}, {{1, 4}, {2, 9}}, ColorSpace::grey_fp16}},
      .outputs = {{"f", "", int64, DType::int64},
                  {"g", "", real, DType::fp64},
                  {"h", "", string, DType::string},
                  {"i", "", dictionary, DType::int64},
                  {"j", "", sequence, DType::string, {}, {}, {{1, 3}}}},
      .states = {{"k", "", state, DType::fp16, {7}}},
      .label_output = "f",
      .scores_output = "i"};
  const ir::Model model = {
      .description = {{interface, {"second"}}, "second", {"s", "v", "a", "l", {{"key", "value"}}}},
      .body = ir::Pipeline()};
  EXPECT_EQ(round_trip(model).description, model.description);
}

TEST_F(PackageWriterTest, OtherItemsOfThePackageAreCopied) {
  scratch.write("in/Data/spec", model_of(block_of({}, "x")).take());
  scratch.write("in/Data/me/notes/a.txt", "kept");
  scratch.write("in/Manifest.json", R"({"rootModelIdentifier": "A", "itemInfoEntries": {
      "A": {"path": "spec"}, "B": {"path": "me/notes", "author": "me"}, "C": {"path": "gone"}}})");
  round_trip(round_trip(read_model(scratch / "in")), "again");
  EXPECT_EQ(scratch.read("again/Data/me/notes/a.txt"), "kept");
  EXPECT_NE(scratch.read("again/Manifest.json").find(R"("author": "me")"), std::string::npos);
}

TEST_F(PackageWriterTest, WhatWouldBeWrongInTheFileIsRefused) {
  const Proto op = relu_op("x", "y").message(field::operation::kAttributes,
                                             entry("table", blob_value({}, "weight.bin", 64)));
  const ir::Model dangling = read_model(scratch.write("in", model_of(block_of({op})).take()));
  EXPECT_TRUE(throws(ErrorCode::unsupported, {"'table'"}, [&] { round_trip(dangling); }));

  ir::Model twice = model_of_constants({ir::Constant(Tensor(DType::fp32, {}))});
  main_of(twice).values[0].name = "x";
  EXPECT_TRUE(throws(ErrorCode::bad_model, {"'x' is defined twice"}, [&] { round_trip(twice); }));
}

TEST_F(PackageWriterTest, AnOutputThatIsListedTwiceIsReadOnce) {
  ir::Model model = model_of_constants({ir::Constant(Tensor(DType::fp32, {}))});
  std::vector<FeatureDescription>& outputs = model.description.interfaces[0].outputs;
  outputs.assign(2, {.name = "y"});
  EXPECT_EQ(round_trip(model).description.interfaces[0].outputs.size(), 1);
  outputs[1].dtype = DType::int32;
  EXPECT_TRUE(throws(ErrorCode::bad_model, {"'y' twice"}, [&] { round_trip(model); }));
}

TEST_F(PackageWriterTest, WritingCanBeCancelled) {
  const ir::Model model = model_of_constants({ir::Constant(Tensor(DType::fp32, {10}))});
  EXPECT_TRUE(throws(ErrorCode::cancelled, {}, [&] {
    formats::write_package(model, scratch / "", [](const Progress&) { return false; });
  }));
}

}  // namespace
}  // namespace russet::test
