#include "formats/model_file.h"

#include <unistd.h>

#include "base/paths.h"
#include "formats/specification.h"
#include "support/expect_error.h"
#include "support/temp_folder.h"
#include "support/test_model.h"

namespace russet::test {
namespace {

using formats::read_model;
using namespace std::string_literals;

constexpr const char* kWeights = "m/Data/weights/weight.bin";
constexpr const char* kBlobFile = "@model_path/weights/weight.bin";

/// One blob of int4: 1, -2, 7.
std::string weight_file() {
  std::string file(128, '\0');
  file.replace(0, 5, "\1\0\0\0\2"s);
  file.replace(64, 25, "\xEF\xBE\xAD\xDE\x08\0\0\0\2\0\0\0\0\0\0\0\x80\0\0\0\0\0\0\0\4"s);
  return file + "\xE1\x07";
}

Proto blob_op(const std::string& name, const std::string& file = kBlobFile, int64_t offset = 64,
              int64_t count = 3) {
  const Proto type = tensor_type(field::tensor_type::kInt4, {count});
  return const_op(declaration(name, type), blob_value(type, file, offset));
}

const ir::Function& main_of(const ir::Model& model) {
  return std::get<ir::Program>(model.body).functions.at(0);
}

class ModelFileTest : public testing::Test {
 protected:
  /// Writes the package "m", under `prefix`.
  std::string package(Proto model, const std::string& prefix = "") {
    scratch.write(prefix + "m/Manifest.json",
                  R"({"rootModelIdentifier": "A", "itemInfoEntries": {"A": {"path": "spec"}}})");
    scratch.write(prefix + "m/Data/spec", model.take());
    scratch.write(prefix + kWeights, weight_file());
    return scratch / (prefix + "m");
  }

  static testing::AssertionResult refused(const std::string& path, std::string_view cause,
                                          ErrorCode code = ErrorCode::bad_model) {
    return throws(code, {path, cause}, [&] { read_model(path); });
  }

  testing::AssertionResult refused(const std::vector<Proto>& ops, std::string_view cause,
                                   ErrorCode code = ErrorCode::bad_model) {
    return refused(package(model_of(block_of(ops))), cause, code);
  }

  TempFolder scratch;
};

TEST_F(ModelFileTest, ABlobIsSharedAcrossFunctionsAndOutlivesItsFile) {
  const Proto function = function_of(block_of({blob_op("y")}));
  const Proto program =
      program_of(function).message(field::program::kFunctions, entry("other", function));
  const ir::Model model = read_model(package(Proto()
                                                 .integer(field::model::kSpecificationVersion, 9)
                                                 .message(field::model::kMlProgram, program)) +
                                     "//");
  remove_tree(scratch / "m");
  const std::vector<ir::Function>& functions = std::get<ir::Program>(model.body).functions;
  const auto result = [&](int i) { return functions.at(i)[functions[i].body.outputs[0]].constant; };
  EXPECT_EQ(result(0).value().identity(), result(1).value().identity());
  EXPECT_EQ(elements(result(0).value().tensor()), (std::vector<double>{1, -2, 7}));
}

TEST_F(ModelFileTest, ValuesAreDefinedOnceBeforeUseAndInScope) {
  EXPECT_TRUE(refused({relu_op("x", "y"), relu_op("x", "y")}, "'y' is defined twice"));
  EXPECT_TRUE(refused({relu_op("z", "y"), relu_op("x", "z")}, "'z' is used where"));
  EXPECT_TRUE(refused({relu_op("y", "y")}, "'y' is used where"));
  EXPECT_TRUE(
      refused({relu_op("x", "z").message(field::operation::kBlocks, block_of({relu_op("x", "y")}))},
              "'y' is used"));

  const Proto shadowing =
      relu_op("x", "y").message(field::operation::kBlocks, block_of({relu_op("x", "x")}, "x"));
  const ir::Model model = read_model(package(model_of(block_of({shadowing}))));
  const ir::Block& body = main_of(model).body;
  EXPECT_NE(body.operations[0].blocks[0].outputs[0], body.inputs[0]);
}

TEST_F(ModelFileTest, ConstantsMatchTheirTypes) {
  const auto constant = [](const Proto& declared, const Proto& held, int64_t element) {
    return std::vector{const_op(declaration("y", declared), integers_value(held, {element}))};
  };
  const Proto one = tensor_type(kInt32, {1});
  const Proto huge = tensor_type(kInt32, {int64_t{1} << 40});
  const Proto overflowing = tensor_type(kInt32, {int64_t{1} << 40, int64_t{1} << 40});
  const Proto byte = tensor_type(kInt8, {1});
  const Proto real = tensor_type(kFp32, {1});
  EXPECT_TRUE(refused(constant(huge, one, 1), "but holds int32 [1]"));
  EXPECT_TRUE(refused(constant(huge, huge, 1), "holds 1 values"));
  EXPECT_TRUE(refused(constant(overflowing, overflowing, 1), "64 bits"));
  EXPECT_TRUE(refused(constant(byte, byte, 128), "int8 holds 128"));
  EXPECT_TRUE(refused(constant(real, real, 1), "holds 0 bytes"));
  EXPECT_TRUE(refused(constant(one, tensor_type(field::tensor_type::kBfloat16, {1}), 1), "bf16",
                      ErrorCode::unsupported));
  EXPECT_TRUE(refused({Proto()
                           .text(field::operation::kType, "const")
                           .message(field::operation::kOutputs, declaration("y"))},
                      "needs a value"));
}

TEST_F(ModelFileTest, BlobsFitTheirFile) {
  EXPECT_TRUE(refused({blob_op("y", kBlobFile, 0)}, "no weight at offset 0"));
  EXPECT_TRUE(refused({blob_op("y", kBlobFile, INT64_MAX)}, "cut short"));
  EXPECT_TRUE(refused({blob_op("y", kBlobFile, -64)}, "cut short"));
  EXPECT_TRUE(refused({blob_op("y", kBlobFile, 64, 5)}, "is not int4 [5]"));

  const std::string path = package(model_of(block_of({blob_op("y")})));
  scratch.write(kWeights, weight_file().substr(0, 129));
  EXPECT_TRUE(refused(path, "weight.bin is cut short"));
  scratch.write(kWeights, "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(refused(path, "weight.bin is a Git LFS pointer"));
  remove_tree(scratch / kWeights);
  EXPECT_TRUE(refused(path, "weight.bin is missing"));
}

TEST_F(ModelFileTest, PathsStayInsideTheModel) {
  const std::string outside = scratch.write("outside", weight_file());
  EXPECT_TRUE(refused({blob_op("y", "@model_path/../../outside")}, "leads outside"));
  EXPECT_TRUE(refused({blob_op("y", outside)}, "leads outside"));

  const std::string path = package(model_of(block_of({blob_op("y")})));
  remove_tree(scratch / kWeights);
  ASSERT_EQ(::symlink(outside.c_str(), (scratch / kWeights).c_str()), 0);
  EXPECT_TRUE(refused(path, "leads outside"));
  scratch.write("m/Manifest.json", R"({"rootModelIdentifier": "A",
                                       "itemInfoEntries": {"A": {"path": "../../outside"}}})");
  EXPECT_TRUE(refused(path, "leads outside"));
}

TEST_F(ModelFileTest, ASnapshotMayLinkToItsOwnBlobs) {
  const std::string prefix = "repository/snapshots/abc/";
  const std::string path = package(model_of(block_of({blob_op("y")})), prefix);
  const auto link_to = [&](const std::string& name) {
    remove_tree(scratch / (prefix + kWeights));
    return ::symlink(scratch.write(name, weight_file()).c_str(),
                     (scratch / (prefix + kWeights)).c_str());
  };
  ASSERT_EQ(link_to("repository/blobs/123"), 0);
  EXPECT_EQ(main_of(read_model(path)).body.operations.size(), 1U);
  ASSERT_EQ(link_to("other/blobs/123"), 0);
  EXPECT_TRUE(refused(path, "leads outside"));
}

TEST_F(ModelFileTest, NestingIsBounded) {
  Proto block = block_of({}, "x");
  Proto pipeline = model_of(block);
  for (int depth = 0; depth < 100; ++depth) {
    block = block_of({relu_op("x", "y").message(field::operation::kBlocks, block)});
    pipeline = wrap(field::model::kPipeline, wrap(field::pipeline::kModels, pipeline));
  }
  EXPECT_TRUE(refused(package(model_of(block)), "blocks are nested", ErrorCode::unsupported));
  EXPECT_TRUE(refused(package(pipeline), "pipelines are nested", ErrorCode::unsupported));
}

TEST_F(ModelFileTest, OtherThingsAreNamed) {
  EXPECT_TRUE(refused(scratch / "absent", "No such file", ErrorCode::bad_argument));
  EXPECT_TRUE(refused(scratch.write("a", ""), "empty"));
  EXPECT_TRUE(refused(scratch.write("a", "PK\3\4"), "zip"));
  EXPECT_TRUE(refused(scratch.write("a.onnx", "\x08\x07"), "ONNX"));
  EXPECT_TRUE(refused(scratch.write("a", "Hello"), "not a Core ML model"));
  EXPECT_TRUE(refused(scratch.write("a", "version https://git-lfs.github.com/spec/v1"), "LFS"));
  EXPECT_TRUE(refused(scratch / "", "no Manifest.json"));
  EXPECT_TRUE(refused(parent_of(scratch.write("b/Manifest.json", "{")), "not valid JSON"));
  EXPECT_TRUE(refused(parent_of(scratch.write("b/Manifest.json", "{}")), "itemInfoEntries"));
  const ir::Model compiled = formats::read_model(parent_of(scratch.write("c/coremldata.bin", "")));
  EXPECT_EQ(std::get<ir::ForeignModel>(compiled.body).kind,
            "compiled model that is not an ML Program");
  EXPECT_TRUE(refused({relu_op("x", "\xC0\x80")}, "UTF-8"));

  const ir::Model foreign =
      read_model(scratch.write("a", Proto()
                                        .integer(field::model::kSpecificationVersion, 1)
                                        .bytes(field::model::kGlmRegressor, {})
                                        .take()));
  EXPECT_EQ(std::get<ir::ForeignModel>(foreign.body).kind, "linear regressor");
}

TEST_F(ModelFileTest, DamageAnywhereGivesAModelOrAnError) {
  const Proto type = tensor_type(kInt32, {2});
  Proto model = model_of(
      block_of({blob_op("w"), const_op(declaration("c", type), integers_value(type, {-1, 300})),
                relu_op("w", "y").message(field::operation::kBlocks, block_of({}, "c"))}));
  const std::string path = package(model);
  const std::pair<std::string, std::string> files[] = {{"m/Data/spec", model.take()},
                                                       {kWeights, weight_file()}};
  for (const auto& [name, whole] : files) {
    for (size_t i = 0; i < whole.size(); ++i) {
      scratch.write(name, whole.substr(0, i));
      EXPECT_THROW(read_model(path), Error) << name << " cut at " << i;
      for (const int bits : {0x01, 0x07, 0x80}) {
        std::string damaged = whole;
        damaged[i] = static_cast<char>(damaged[i] ^ bits);
        scratch.write(name, damaged);
        try {
          const ir::Model read = read_model(path);
          for (const ir::Value& value : main_of(read).values) {
            if (!value.constant) continue;
            EXPECT_EQ(std::ssize(elements(value.constant->tensor())), value.type.shape.count());
          }
        } catch (const Error& error) {
          EXPECT_EQ(error.place().file, path);
        } catch (const std::bad_variant_access&) {
          continue;  // The damage made it another kind of model.
        }
      }
    }
    scratch.write(name, whole);
  }
}

}  // namespace
}  // namespace russet::test
