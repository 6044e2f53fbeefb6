#include "runtime/session.h"

#include <gtest/gtest.h>

#include <thread>

#include "support/expect_error.h"
#include "support/sessions.h"
#include "support/test_model.h"

namespace russet::runtime {
namespace {

using test::elements;
using test::TestModel;
using test::throws;
using Values = std::vector<double>;
constexpr int64_t kAny = Shape::kUnknown;

TEST(Session, NamesEveryOpThatItCannotRun) {
  TestModel m(ir::Opset::ios15);
  const ir::Type type{DType::fp32, {2}};
  const auto custom = m->typed_op("custom_layer", {{"x", {m->input("x", type)}}}, type);
  const auto too_new = m->typed_op("slice_update", {{"x", {custom}}}, type);
  EXPECT_TRUE(throws(ErrorCode::unsupported, {"test.mlpackage", "custom_layer, slice_update"},
                     [&] { m.run(too_new); }));
}

TEST(Session, ErrorsNameTheOp) {
  TestModel m;
  const auto sum = m->typed_op(
      "add",
      {{"x", {m->input("x", {DType::fp32, {2}})}}, {"y", {m->input("y", {DType::fp32, {kAny}})}}},
      {DType::fp32, {2}}, "total");
  EXPECT_TRUE(throws(ErrorCode::bad_model, {"add 'total'", "[2]", "[3]"}, [&] {
    m.run(sum, {{"x", Tensor(DType::fp32, {2})}, {"y", Tensor(DType::fp32, {3})}});
  }));
}

TEST(Session, ChecksItsInputs) {
  TestModel m;
  const auto y = m->op("identity", {{"x", {m->input("tokens", {DType::int32, {1, 2}})}}});
  const auto refuses = [&](const Features& inputs, std::string_view why) {
    return throws(ErrorCode::bad_data, {why}, [&] { m.run(y, inputs); });
  };
  EXPECT_TRUE(refuses({}, "'tokens' is missing"));
  EXPECT_TRUE(refuses({{"token", Tensor(DType::int32, {1, 2})}}, "did you mean 'tokens'"));
  EXPECT_TRUE(refuses({{"tokens", Tensor(DType::int32, {3})}}, "[3], but the model takes [1, 2]"));
  EXPECT_TRUE(refuses({{"tokens", Tensor::of<int64_t>({2}, {1, 1L << 31})}}, "2147483648"));
  EXPECT_TRUE(refuses({{"tokens", std::string("text")}}, "must be an array"));
  EXPECT_EQ(m.run(y, {{"tokens", Tensor::of<int64_t>({2}, {1, 2})}}).shape(), (Shape{1, 2}));
}

TEST(Session, FillsAnOptionalInputWithItsDefault) {
  TestModel m;
  ir::Model model =
      m.finish({m->op("identity", {{"x", {m->input("x", {DType::fp32, {2}})}}}, "y")});
  FeatureDescription& input = model.description.interfaces[0].inputs[0];
  input.optional = true;
  input.default_value = 7;
  EXPECT_EQ(elements(Session(model, test::on_cpu()).run({}).at("y")), (Values{7, 7}));
}

TEST(Session, PrecisionSaysWhatIsRounded) {
  TestModel m;
  const auto x = m->input("x", {DType::fp16, {1}});
  const auto y = m->op("add", {{"x", {x}}, {"y", {m->real(1, DType::fp16)}}});
  const Features inputs = {{"x", Tensor::of<float>({1}, {2048})}};
  EXPECT_EQ(elements(m.run(y, inputs, {.precision = Precision::typed})), Values{2048});
  EXPECT_EQ(elements(m.run(y, inputs, {.precision = Precision::strict})), Values{2048});
  EXPECT_EQ(elements(m.run(y, inputs, {.precision = Precision::fp32})), Values{2049});
}

TEST(Session, ImagesFollowTheDeclaredChannelOrder) {
  TestModel m;
  const auto x = m->input("x", {DType::fp32, {1, 3, 1, 2}});
  const auto gains = m->constant(Tensor::of<float>({3, 1, 1}, {1, 2, 100}));
  ir::Model model = m.finish({m->op("mul", {{"x", {x}}, {"y", {gains}}}, "y")});
  Interface& interface = model.description.interfaces[0];
  interface.inputs[0] = {
      .name = "x", .kind = FeatureKind::image, .shape = {1, 2}, .color_space = ColorSpace::bgr};
  const Features inputs = {{"x", Image{Tensor::of<uint8_t>({1, 2, 3}, {1, 2, 3, 4, 5, 6})}}};
  EXPECT_EQ(elements(Session(model, test::on_cpu()).run(inputs).at("y")),
            (Values{3, 6, 4, 10, 100, 400}));

  interface.outputs[0] = interface.inputs[0];
  interface.outputs[0].name = "y";
  const Image image = std::get<Image>(Session(model, test::on_cpu()).run(inputs).at("y"));
  EXPECT_EQ(elements(image.pixels), (Values{100, 4, 3, 255, 10, 6}));
}

TEST(Session, APipelineJoinsItsStagesByName) {
  const auto squaring = [](const char* input, const char* output) {
    TestModel m;
    return m.finish({m->op("square", {{"x", {m->input(input, {DType::fp32, {1}})}}}, output)});
  };
  ir::Model model = squaring("a", "c");
  model.body = ir::Pipeline{.stages = {squaring("a", "b"), squaring("b", "c")}};
  const Features outputs = Session(model, test::on_cpu()).run({{"a", Tensor::of<float>({1}, {3})}});
  EXPECT_EQ(outputs.size(), 1);
  EXPECT_EQ(elements(outputs.at("c")), Values{81});
}

TEST(Session, AnObserverSeesWhatWouldBeFusedAway) {
  struct Recorder : Observer {
    void observe(const ir::Function& function, ir::ValueId id, const TensorView& tensor) override {
      seen[function[id].name] = elements(Tensor::copy_of(tensor));
    }
    std::map<std::string, Values> seen;
  } recorder;
  TestModel m;
  const auto x = m->input("x", {DType::fp32, {1, 2}});
  const auto weight = m->constant(Tensor::of<float>({2, 2}, {1, 1, -1, -1}));
  const auto product = m->op("linear", {{"x", {x}}, {"weight", {weight}}}, "product");
  const ir::Model model = m.finish({m->op("relu", {{"x", {product}}}, "y")});

  const Session session(model, test::on_cpu(), [&](const ir::Function&) {
    return std::vector{x, product};
  });
  const Features outputs =
      session.run({{"x", Tensor::of<float>({1, 2}, {1, 2})}}, {.observer = &recorder});
  EXPECT_EQ(recorder.seen, (std::map<std::string, Values>{{"x", {1, 2}}, {"product", {3, -3}}}));
  EXPECT_EQ(elements(outputs.at("y")), (Values{3, 0}));
}

TEST(Session, ServesSeveralThreadsAndShapesAtOnce) {
  TestModel m;
  const auto x = m->input("x", {DType::int32, {kAny}});
  const ir::Model model = m.finish({m->typed_op("reduce_sum", {{"x", {x}}}, {DType::int32}, "y")});
  const Session session(model, test::on_cpu({.threads = 2}));
  std::vector<std::jthread> threads;
  for (int32_t value = 1; value <= 4; ++value) {
    threads.emplace_back([&, value] {
      for (int64_t length = 1; length < 100; ++length) {
        const Tensor ones = Tensor::copy_of({&value, DType::int32, {length}, {0}});
        EXPECT_EQ(elements(session.run({{"x", ones}}).at("y")), Values(1, value * length));
      }
    });
  }
}

}  // namespace
}  // namespace russet::runtime
