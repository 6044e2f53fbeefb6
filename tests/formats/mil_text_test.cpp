#include "formats/mil_text/mil_text.h"

#include <gtest/gtest.h>

#include <cmath>

#include "formats/model_file.h"
#include "formats/specification.h"
#include "russet/inspect.h"
#include "support/expect_error.h"
#include "support/temp_folder.h"
#include "support/test_model.h"

namespace russet::formats {
namespace {

using test::elements;
using test::Proto;
using test::throws;
using Numbers = std::vector<double>;

ir::Program parse(std::string_view text) {
  // A copy of the exact size, so that a read past its end is caught.
  const std::vector<char> copy(text.begin(), text.end());
  WeightReader weights(ModelFolder(std::make_shared<PackedFiles>()), "");
  return parse_program({copy.data(), copy.size()}, weights);
}

std::string program_with(const std::string& ops) {
  return "program(1.3) { func main<ios18>(fp32 x) {\n" + ops + "\n} -> (y); }";
}

ir::Constant constant(const std::string& literal) {
  const std::string type = literal.substr(0, literal.find('('));
  const ir::Function main =
      parse(program_with(type + " y = const()[val = " + literal + "];")).functions[0];
  return main[main.body.outputs[0]].constant.value();
}

constexpr std::string_view kOldSyntax = R"mil(program(1.0)
[buildInfo = dict<tensor<string, []>, tensor<string, []>>({{"tool", "1 ] 2"}})]
{
    func main<ios16>(tensor<fp32, [?, 2]> x) [FlexibleShapeInformation = tuple<tuple<tensor<string, []>, dict<tensor<string, []>, tensor<int32, [?]>>>, tuple<tensor<string, []>, dict<tensor<string, []>, list<tensor<int32, [2]>, ?>>>>((("DefaultShapes", {{"x", [1, 2]}}), ("RangeDims", {{"x", [[1, 4], [2, 2]]}})))] {
            tensor<fp32, [2]> w = constexpr_affine_dequantize()[axis = tensor<int32, []>(0), name = tensor<string, []>("w"), quantized_data = tensor<int8, [2]>([-4, 6]), scale = tensor<fp32, []>(0x1p-1), zero_point = tensor<int8, []>(0)];
            tensor<int32, []> zero = const()[name = tensor<string, []>("zero"), val = tensor<int32, []>(0)];
            tensor<int32, []> n, tensor<fp32, [?, 2]> y = while_loop(loop_vars = (zero, x))[name = tensor<string, []>("loop")]
                (tensor<int32, []> i_0, tensor<fp32, [?, 2]> v_0) {
                    tensor<bool, []> more = less(x = i_0, y = tensor<int32, []>(2))[name = tensor<string, []>("more")];
                } -> (more)
                (tensor<int32, []> i_1, tensor<fp32, [?, 2]> v_1) {
                    tensor<int32, []> next = add(x = i_1, y = tensor<int32, []>(1))[name = tensor<string, []>("next")];
                    tensor<fp32, [?, 2]> scaled = mul(x = v_1, y = w)[name = tensor<string, []>("scaled")];
                } -> (next, scaled);
        } -> (y);
})mil";

constexpr std::string_view kPrinted = R"mil(program(1.3)
{
    func step<ios18>(state<tensor<fp16, [2]>> total, bool keep, tensor<fp16, [*]> "a/b") {
        tensor<fp16, [2]> old = read_state(input = total)[name = string("say \"\x1b\"\n")];
        tensor<fp16, [2]> y = cond(pred = keep)
            {
            } -> (old)
            {
                tensor<fp16, [2]> half = mul(x = old, y = fp16(0x1p-1));
            } -> (half);
        write_state(data = y, input = total);
        list<string, 2> labels = const()[val = list<string, 2>(["grün", ""])];
        tensor<uint3, [2, 1, 2]> codes = const()[val = tensor<uint3, [2, 1, 2]>([[[7, 0]], [[1, 5]]])];
        tensor<int32, [3, 0]> none = const()[val = tensor<int32, [3, 0]>([])];
        string label, dict<string, fp64> scores = classify(classes = labels, probabilities = y);
    } -> (y, uint64(18446744073709551615));
}
)mil";

TEST(MilText, RunsTheOldSyntaxWithFlexibleShapesAndLoops) {
  const test::TempFolder folder;
  const Model model(folder.write("model.mil", kOldSyntax), {.threads = 1});
  const Features outputs = model.predict({{"x", Tensor::of<float>({2, 2}, {1, 2, 3, 4})}});
  EXPECT_EQ(elements(outputs.at("y")), (Numbers{4, 18, 12, 36}));
}

TEST(MilText, PrintsWhatItRead) { EXPECT_EQ(print_program(parse(kPrinted)), kPrinted); }

TEST(MilText, ReadsNumbersExactly) {
  const Numbers read = elements(
      constant("tensor<fp32, [6]>([0x1.8p+1, -0x1p-149, 1e-2, -inf, -0x0p+0, nan])").tensor());
  EXPECT_EQ(Numbers(read.begin(), read.begin() + 4), (Numbers{3, -0x1p-149, 0.01F, -INFINITY}));
  EXPECT_TRUE(read[4] == 0 && std::signbit(read[4]) && std::isnan(read[5]));
  EXPECT_EQ(elements(constant("tensor<int4, [3]>([-8, 7, -1])").tensor()), (Numbers{-8, 7, -1}));
  EXPECT_EQ(elements(constant("tensor<bool, [2]>([true, false])").tensor()), (Numbers{1, 0}));
}

TEST(MilText, KeepsEveryFp16Number) {
  Tensor all(DType::fp16, {2, 0x7C01});
  uint16_t index = 0;
  for (Half& half : all.mutable_values<Half>()) {
    half.bits = index % 0x7C01 + index / 0x7C01 * 0x8000;
    ++index;
  }
  ir::Function function{.name = "main"};
  function.body.outputs = {
      function.add({.type = {DType::fp16, all.shape()}, .constant = ir::Constant(all)})};
  const Tensor read = parse(print_program({{function}})).functions[0][0].constant.value().tensor();
  EXPECT_TRUE(std::equal(all.bytes().begin(), all.bytes().end(), read.bytes().begin()));
}

TEST(MilText, SaysWhereAFaultIs) {
  const std::pair<const char*, const char*> cases[] = {
      {"fp32 y = relu(x = z);", "line 2, column 19: 'z' is used where it is not defined"},
      {"fp32 y = relu(x = y);", "line 2, column 19: 'y' is used"},
      {"fp32 y = relu(x = x)", "line 3, column 1: expected ';', but found '}'"},
      {"fp32 x = relu(x = x);", "line 2, column 6: 'x' is defined twice"},
      {"fp32 y = relu(x = x, x = x);", "column 22: 'x' is given twice"},
      {"fp33 y = relu(x = x);", "column 1: expected a type, but found 'fp33'"},
      {"int8 y = const()[val = int8(128)];", "column 29: '128' is not a value of int8"},
      {"fp32 y = const()[val = fp32(1.5.2)];", "column 29: '1.5.2' is not a value of fp32"},
      {"fp32 y = const()[val = fp16(1)];", "declared as fp32 [], but holds fp16 []"},
      {"fp32 y = const();", "a const needs a value"},
      {"fp32 y = relu(x = tensor<fp32, [2, 2]>([[1, 2], [3]]));", "has 1 items along axis 1"},
      {"fp32 y = relu(x = tensor<fp32, [999999999999]>([1]));", "has 1 items along axis 0"},
      {"fp32 y = relu(x = x)[other = fp32(1]];", "column 36: expected ')', but found ']'"},
      {R"(fp32 y = relu(x = x)[name = string("\xff")];)", "not UTF-8"},
      {R"(fp32 y = relu(x = fp32(BLOBFILE(path = string("/w.bin"))));)", "leads outside"},
  };
  for (const auto& each : cases) {
    EXPECT_TRUE(
        throws(ErrorCode::bad_model, {each.second}, [&] { parse(program_with(each.first)); }));
  }
}

TEST(MilText, BoundsNesting) {
  std::string blocks;
  for (int i = 0; i < 10000; ++i) blocks += "cond() {";
  EXPECT_TRUE(throws(ErrorCode::unsupported, {"33 blocks are nested", "limit of 32"},
                     [&] { parse(program_with(blocks)); }));
  EXPECT_TRUE(throws(ErrorCode::bad_model, {"the text ends here"},
                     [] { parse("program(1.3) [a = " + std::string(1000000, '(')); }));
}

/// Any other exception, or a crash, fails the test.
bool is_refused(FunctionRef<void()> read) {
  try {
    read();
    return false;
  } catch (const Error&) {
    return true;
  }
}

TEST(MilText, SurvivesEveryCutAndDamagedByte) {
  for (const std::string_view whole : {kOldSyntax, kPrinted}) {
    for (size_t i = 0; i <= whole.rfind('}'); ++i) {
      EXPECT_TRUE(is_refused([&] { parse(whole.substr(0, i)); })) << "cut at " << i;
      std::string damaged(whole);
      damaged[i] = "\"\\[(<9?\xff"[i % 8];
      is_refused([&] { print_program(parse(damaged)); });
    }
  }
}

std::string counted(const std::string& bytes) {
  return static_cast<char>(bytes.size()) + std::string(7, '\0') + bytes;
}

TEST(CompiledModel, SurvivesEveryCutAndDamagedByteOfItsRecords) {
  const auto feature = [](const char* name, int kind, const Proto& details = {}) {
    return Proto()
        .text(field::feature_description::kName, name)
        .message(field::feature_description::kType, test::wrap(kind, details));
  };
  const std::string description =
      test::wrap(field::model_description::kInput,
                 feature("x", field::feature_type::kMultiArrayType,
                         Proto()
                             .integers(field::array_feature_type::kShape, Shape{2})
                             .integer(field::array_feature_type::kDataType,
                                      field::array_feature_type::kFloat32)))
          .message(field::model_description::kOutput,
                   feature("label", field::feature_type::kStringType))
          .text(field::model_description::kPredictedFeatureName, "label")
          .take();
  const std::string archive = "\xF6\x01" + std::string(26, '\0') + counted("generic") + '\11' +
                              std::string(31, '\0') + counted(description) + "\x93\x01" +
                              std::string(6, '\0') + 'd' + std::string(7, '\0') + '\2' +
                              std::string(7, '\0') + counted("no") + counted("yes") + counted("y");
  const std::string metadata = R"([{"specificationVersion": 9, "classLabels": ["no", "yes"],
      "inputSchema": [{"name": "x", "type": "MultiArray", "dataType": "Float32", "shape": "[2]"}],
      "outputSchema": [{"name": "label", "type": "String"}]}])";
  const std::string text =
      "program(1.3) { func main<ios18>(tensor<fp32, [2]> x) {"
      "tensor<fp32, [2]> y = relu(x = x); } -> (y); }";

  for (const auto& record : {std::pair("coremldata.bin", archive), {"metadata.json", metadata}}) {
    const test::TempFolder folder;
    folder.write("model.mil", text);
    folder.write(record.first, record.second);
    const Features outputs =
        Model(folder.path(), {.threads = 1}).predict({{"x", Tensor::of<float>({2}, {1, 2})}});
    EXPECT_EQ(std::get<std::string>(outputs.at("label")), "yes");

    for (size_t i = 0; i < record.second.size(); ++i) {
      folder.write(record.first, record.second.substr(0, i));
      EXPECT_THROW(read_model(folder.path()), Error) << record.first << " cut at " << i;
      std::string damaged = record.second;
      damaged[i] = static_cast<char>(damaged[i] ^ (1 << i % 8));
      folder.write(record.first, damaged);
      is_refused([&] { inspect(folder.path()); });
    }
  }
}

}  // namespace
}  // namespace russet::formats
