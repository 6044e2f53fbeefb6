#include "formats/package_writer.h"

#include "base/fail.h"
#include "base/paths.h"
#include "formats/manifest.h"
#include "formats/model_codec.h"
#include "formats/neural_network/upgrade.h"
#include "formats/zipped_model.h"

namespace russet::formats {
namespace {

constexpr std::string_view kAuthor = "com.apple.CoreML";

PackageItem core_ml_item(std::string_view name, std::string_view description) {
  return {fmt::format("Data/{}/{}", kAuthor, name), std::string(name), std::string(kAuthor),
          std::string(description)};
}

/// The package that a model was read from.
ModelFolder source_of(const ir::Model& model) {
  return is_folder(model.path) ? ModelFolder(model.path)
                               : std::get<ModelFolder>(unzip_model(model.path));
}

}  // namespace

void copy_item(const ModelFolder& from, const std::string& item, const std::string& target) {
  const std::optional<std::vector<std::string>> names = from.list(item);
  make_folders(names ? target : parent_of(target));
  if (!names) return write_file(target, from.open(item).text);
  for (const std::string& name : *names) {
    copy_item(from, fmt::format("{}/{}", item, name), fmt::format("{}/{}", target, name));
  }
}

void write_package(ir::Model model, const std::string& folder, const ProgressCallback& progress) {
  Manifest manifest{core_ml_item("model.mlmodel", "CoreML Model Specification"),
                    {core_ml_item("weights", "CoreML Model Weights")}};
  const std::string model_file = fmt::format("{}/{}", folder, manifest.model.path);
  make_folders(fmt::format("{}/{}", folder, manifest.others[0].path));

  at_place({.file = model.path}, [&] {
    model = described_as_programs(std::move(model));
    WeightWriter weights(parent_of(model_file), progress);
    std::string contents = encode_model(model, weights);
    write_file(model_file, contents);
    contents += weights.finish();

    if (!model.attachments.empty()) {
      const ModelFolder source = source_of(model);
      for (const PackageItem& item : decode_manifest(model.attachments).others) {
        copy_item(source, item.path, fmt::format("{}/{}", folder, item.path));
        manifest.others.push_back(item);
      }
    }
    write_file(fmt::format("{}/{}", folder, kManifestFile), encode_manifest(manifest, contents));
  });
}

}  // namespace russet::formats
