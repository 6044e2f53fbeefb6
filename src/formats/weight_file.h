#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/file_writer.h"
#include "formats/model_folder.h"
#include "ir/constant.h"
#include "ir/opset.h"
#include "russet/progress.h"

// The files in which an ML Program keeps its large constants, as blobs.

namespace russet::formats {

struct BlobReference {
  /// Such as "@model_path/weights/weight.bin".
  std::string file;
  int64_t offset = 0;
};

/// Where constants were read from, by their identity.
struct BlobOrigin {
  ir::Constant constant;
  BlobReference blob;
};
using BlobOrigins = std::map<const void*, BlobOrigin>;

class WeightReader {
 public:
  /// `model_path` is the folder of the specification, relative to `folder`; it may be empty.
  /// Each blob that is read is added to `origins`, unless that is null.
  WeightReader(ModelFolder folder, std::string model_path, BlobOrigins* origins = nullptr);

  /// Maps a blob in place, or copies it on use if its file is misaligned. References that are equal
  /// get the same constant.
  ir::Constant read(const BlobReference& blob, DType dtype, const Shape& shape);

 private:
  ModelFolder folder_;
  std::string model_path_;
  BlobOrigins* origins_;
  std::map<std::string, FileView> files_;
  std::map<std::string, ir::Constant> constants_;
};

/// Whether coremltools would store such a constant as a blob.
bool belongs_in_weight_file(const ir::Constant& constant, ir::Opset opset);

class WeightWriter {
 public:
  /// Writes `model_path`/weights/weight.bin, if there is any blob. Its folder must exist.
  WeightWriter(const std::string& model_path, ProgressCallback progress);

  /// Equal constants are stored once. Each must outlive this writer.
  BlobReference write(const ir::Constant& constant);

  /// Completes the file, and returns text that changes with its contents.
  std::string finish();

 private:
  int64_t append(const Tensor& tensor);

  std::string path_;
  ProgressCallback progress_;
  std::optional<FileWriter> file_;
  std::map<const void*, int64_t> offsets_by_identity_;
  std::map<std::string, int64_t> offsets_by_contents_;
};

}  // namespace russet::formats
