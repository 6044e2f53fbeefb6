#include "formats/model_file.h"

#include "base/fail.h"
#include "base/paths.h"
#include "base/zip.h"
#include "formats/compiled/compiled_model.h"
#include "formats/executorch/container.h"
#include "formats/executorch/methods.h"
#include "formats/linked_models.h"
#include "formats/manifest.h"
#include "formats/mil_text/mil_text.h"
#include "formats/model_codec.h"
#include "formats/schema.h"
#include "formats/zipped_model.h"

namespace russet::formats {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view format;
  std::string_view remedy = "convert it with coremltools";
};

constexpr std::string_view kDownloadAgain = "download the file itself";
constexpr std::string_view kConvertSource = "convert its source model with coremltools";

constexpr Signature kSignatures[] = {
    {0, "\x80", "a pickle, such as a PyTorch checkpoint"},
    {0, "\x1F\x8B", "a gzip archive", "unpack it"},
    {0, "\x89HDF", "an HDF5 file"},
    {0, "\x93NUMPY", "a NumPy array", "give it as the data"},
    {0, "GGUF", "a GGUF model", kConvertSource},
    {0, "<!DOCTYPE", "a web page", kDownloadAgain},
    {0, "<!doctype", "a web page", kDownloadAgain},
    {4, "TFL3", "a TensorFlow Lite model", kConvertSource},
    {4, "\0\0\0\0{\""sv, "a safetensors file", kConvertSource},
};

/// Throws unless the file may be a Core ML model, naming formats that are often mistaken for one.
void refuse_other_formats(std::string_view contents, std::string_view path) {
  require(!contents.empty(), "the file is empty; copy or download it again");
  refuse_lfs_pointer(contents, "this");
  require(!path.ends_with(".onnx"), "this is an ONNX model, not a Core ML model; {}",
          kConvertSource);
  for (const auto& [offset, bytes, format, remedy] : kSignatures) {
    require(contents.size() < offset || !contents.substr(offset).starts_with(bytes),
            "this is {}, not a Core ML model; {}", format, remedy);
  }
  // Every writer starts with the specification version. A varint's tag is its field number * 8.
  require(contents[0] == field::model::kSpecificationVersion * 8,
          "this is not a Core ML model; give an .mlpackage, .mlmodel, .mlmodelc or .pte");
}

ir::Model read_file(const FileView& file, const std::string& path, const MappedFiles& mapped,
                    BlobOrigins* origins) {
  WeightReader weights(ModelFolder(parent_of(path), mapped), "", origins);
  if (path.ends_with(".mil")) {
    refuse_lfs_pointer(file.text, "this");
    return model_of_program(parse_program(file.text, weights), path);
  }
  refuse_other_formats(file.text, path);
  return decode_model(file.text, path, weights);
}

ir::Model read_package(const ModelFolder& folder, const std::string& path, BlobOrigins* origins) {
  require(folder.has(kManifestFile),
          "this folder is not an .mlpackage: it has no {}; give the package itself", kManifestFile);
  const Manifest manifest = decode_manifest(folder.open(kManifestFile).text);
  const std::string model_path = parent_of(manifest.model.path);
  WeightReader weights(folder, model_path, origins);
  ir::Model model = decode_model(folder.open(manifest.model.path).text, path, weights);

  Manifest attached{.model = manifest.model};
  for (const PackageItem& item : manifest.others) {
    const bool holds_weights = is_within(item.path, model_path + "/weights");
    if (!holds_weights && folder.has(item.path)) attached.others.push_back(item);
  }
  if (!attached.others.empty()) model.attachments = encode_manifest(attached, "");
  return model;
}

/// Anything but an ExecuTorch program. `file` is empty for a folder.
ir::Model read_one(const std::optional<FileView>& file, const std::string& path,
                   const MappedFiles& mapped, BlobOrigins* origins,
                   const ProgressCallback& progress) {
  if (!file) return read_folder(ModelFolder(path, mapped), path, origins);
  if (!file->text.starts_with(kZipMagic)) return read_file(*file, path, mapped, origins);
  const std::variant<ModelFolder, FileView> unzipped = unzip_model(path, progress);
  if (const auto* folder = std::get_if<ModelFolder>(&unzipped)) {
    return read_folder(*folder, path, origins);
  }
  WeightReader no_weights(ModelFolder(std::make_shared<const PackedFiles>()), "");
  return decode_model(std::get<FileView>(unzipped).text, path, no_weights);
}

std::optional<FileView> map_unless_folder(const std::string& path, const MappedFiles& mapped) {
  return is_folder(path) ? std::nullopt : std::optional(map_file(path, mapped));
}

void read_linked(ir::Model& model, const ProgressCallback& progress) {
  follow_links(model, [&](const std::string& path) {
    return read_one(map_unless_folder(path, model.files), path, model.files, nullptr, progress);
  });
}

}  // namespace

ir::Model read_folder(const ModelFolder& folder, const std::string& path, BlobOrigins* origins) {
  return is_compiled(folder) ? read_compiled(folder, path, origins)
                             : read_package(folder, path, origins);
}

ir::Model read_model(const std::string& path, const std::string& function,
                     const ProgressCallback& progress) {
  return at_place({.file = path}, [&] {
    const MappedFiles mapped;
    const std::optional<FileView> file = map_unless_folder(path, mapped);
    ir::Model model = file && executorch::is_pte(file->text)
                          ? executorch::read_method(*file, path, function)
                          : read_one(file, path, mapped, nullptr, progress);
    model.files = mapped;
    read_linked(model, progress);
    return model;
  });
}

Contents read_contents(const std::string& path, const ProgressCallback& progress) {
  return at_place({.file = path}, [&] {
    const MappedFiles mapped;
    const std::optional<FileView> file = map_unless_folder(path, mapped);
    if (file && executorch::is_pte(file->text)) return executorch::read_partitions(*file, path);
    Contents contents;
    contents.parts.push_back({"", read_one(file, path, mapped, &contents.origins, progress)});
    contents.parts[0].model.files = mapped;
    read_linked(contents.parts[0].model, progress);
    return contents;
  });
}

}  // namespace russet::formats
