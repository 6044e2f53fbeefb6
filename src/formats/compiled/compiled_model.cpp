#include "formats/compiled/compiled_model.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/limits.h"
#include "formats/compiled/records.h"
#include "formats/mil_text/mil_text.h"

namespace russet::formats {
namespace {

constexpr const char* kProgramFile = "model.mil";
constexpr const char* kNetworkFile = "model.espresso.net";

FeatureDescription describe(const ir::Value& value) {
  const DType dtype = value.type.dtype;
  FeatureDescription feature{.name = value.name, .dtype = is_float(dtype) ? dtype : DType::int32};
  for (const int64_t size : value.type.shape) {
    const bool unknown = size == Shape::kUnknown;
    feature.shape.push_back(unknown ? 1 : size);
    if (value.type.shape.is_fixed()) continue;
    feature.size_ranges.push_back(unknown ? SizeRange() : SizeRange{size, size});
  }
  if (value.type.kind == ir::TypeKind::state) feature.kind = FeatureKind::state;
  return feature;
}

Interface describe(const ir::Function& function) {
  Interface interface { .function = function.name };
  for (const ir::ValueId id : function.body.inputs) {
    const FeatureDescription feature = describe(function[id]);
    (feature.kind == FeatureKind::state ? interface.states : interface.inputs).push_back(feature);
  }
  for (const ir::ValueId id : function.body.outputs) {
    interface.outputs.push_back(describe(function[id]));
  }
  return interface;
}

/// The compiler spells out two settings of `resample` that no specification has.
void drop_added_parameters(ir::Function& function) {
  ir::edit_each_op(function.body, [&](ir::Operation& op) {
    if (op.type != "resample") return;
    std::erase_if(op.inputs, [&](const ir::Argument& argument) {
      const auto is = [&](std::string_view parameter, const std::string& setting) {
        if (argument.parameter != parameter || argument.values.size() != 1) return false;
        const std::optional<ir::Constant>& given = function[argument.values[0]].constant;
        return given && given->strings() == std::vector{setting};
      };
      return is("coordinates_format", "xy") || is("coordinates_type", "absolute");
    });
  });
}

/// The compiler leaves classifying to Core ML, and has the program return the probabilities.
void restore_classifier(ir::Function& function, const Interface& interface,
                        const CompiledRecord& record) {
  if (!record.labels) fail(ErrorCode::bad_model, "the classifier's labels are missing");
  const auto is_described = [&](ir::ValueId id) {
    return std::any_of(
        interface.outputs.begin(), interface.outputs.end(), [&](const FeatureDescription& output) {
          return output.name == function[id].name && output.kind != FeatureKind::dictionary;
        });
  };
  std::vector<ir::ValueId>& outputs = function.body.outputs;
  std::vector<ir::ValueId> candidates = outputs;
  std::erase_if(candidates, [&](ir::ValueId id) {
    return record.probabilities.empty() ? outputs.size() > 1 && is_described(id)
                                        : function[id].name != record.probabilities;
  });
  require(candidates.size() == 1, "it is not clear which output has the classifier's scores");

  const DType dtype = record.labels->dtype();
  const ir::Type list{
      .dtype = dtype, .kind = ir::TypeKind::list, .list_length = record.labels->shape()[0]};
  const ir::ValueId classes = function.add({.type = list, .constant = record.labels});
  const ir::ValueId label = function.add({interface.label_output, {.dtype = dtype}});
  const ir::ValueId scores =
      function.add({interface.scores_output.empty() ? interface.label_output + "_probs"
                                                    : interface.scores_output,
                    {.dtype = DType::fp64, .kind = ir::TypeKind::dictionary, .key = dtype}});
  function.body.operations.push_back(
      {.type = "classify",
       .inputs = {{"classes", {classes}}, {"probabilities", candidates}},
       .outputs = {label, scores}});
  if (!is_described(candidates[0])) std::erase(outputs, candidates[0]);
  outputs.push_back(label);
  if (!interface.scores_output.empty()) outputs.push_back(scores);
}

bool classifies(const ir::Function& function) {
  return std::any_of(function.body.operations.begin(), function.body.operations.end(),
                     [](const ir::Operation& op) { return op.type == "classify"; });
}

class CompiledReader {
 public:
  CompiledReader(const ModelFolder& folder, const std::string& path, BlobOrigins* origins)
      : folder_(folder), path_(path), origins_(origins) {}

  /// `prefix` is empty, or the folder of a pipeline's stage, such as "model0/".
  ir::Model read(const std::string& prefix, int depth) const {
    check_limit(Limit::nesting, depth, "pipelines are nested");
    const std::optional<CompiledRecord> record = read_record(prefix);
    ir::Model model{.path = path_, .description = {.interfaces = {Interface()}}};
    if (record) {
      model.specification_version = record->specification_version;
      model.description = record->description;
      model.encoded_description = record->encoded_description;
    }
    if (folder_.has(prefix + "model0")) {
      read_pipeline(prefix, depth, record.has_value(), model);
    } else if (folder_.has(prefix + kNetworkFile)) {
      model.body = ir::ForeignModel{{"compiled neural network"}};
    } else if (!folder_.has(prefix + kProgramFile) && model.encoded_description.empty()) {
      model.body = ir::ForeignModel{{"compiled model that is not an ML Program"}};
    } else if (record) {
      model.body = read_program(prefix, *record);
    } else {
      fail(ErrorCode::bad_model, "{}{} is damaged or of an unknown layout, and there is no {}",
           prefix, kArchiveFile, kMetadataFile);
    }
    return model;
  }

 private:
  std::optional<CompiledRecord> read_record(const std::string& prefix) const {
    std::optional<CompiledRecord> record;
    if (folder_.has(prefix + kArchiveFile)) {
      record = decode_archive(folder_.open(prefix + kArchiveFile).text);
    }
    const bool lacks_labels =
        record && !record->labels && !record->description.interfaces[0].label_output.empty();
    if ((record && !lacks_labels) || !folder_.has(prefix + kMetadataFile)) return record;
    return decode_metadata_file(folder_.open(prefix + kMetadataFile).text);
  }

  ir::Program read_program(const std::string& prefix, const CompiledRecord& record) const {
    const FileView file = folder_.open(prefix + kProgramFile);
    WeightReader weights(folder_, prefix.substr(0, prefix.size() - 1), origins_);
    ir::Program program = at_place({.file = fmt::format("{}/{}{}", path_, prefix, kProgramFile)},
                                   [&] { return parse_program(file.text, weights); });
    for (ir::Function& function : program.functions) drop_added_parameters(function);
    for (const Interface& interface : record.description.interfaces) {
      const ir::Function& function = ir::function_of(program, interface);
      if (interface.label_output.empty() || classifies(function)) continue;
      restore_classifier(program.functions[&function - program.functions.data()], interface,
                         record);
    }
    return program;
  }

  void read_pipeline(const std::string& prefix, int depth, bool described, ir::Model& model) const {
    ir::Pipeline pipeline;
    for (int i = 0; folder_.has(fmt::format("{}model{}", prefix, i)); ++i) {
      const ir::Model& stage =
          pipeline.stages.emplace_back(read(fmt::format("{}model{}/", prefix, i), depth + 1));
      // A compiled stage has no specification that could be kept and written back.
      if (const auto* foreign = std::get_if<ir::ForeignModel>(&stage.body)) {
        model.body = ir::ForeignModel{{"pipeline with a " + foreign->kind}};
        return;
      }
    }
    if (!described) {
      fail(ErrorCode::unsupported, "a compiled pipeline can be read only with its {}",
           kMetadataFile);
    }
    model.body = std::move(pipeline);
  }

  const ModelFolder& folder_;
  const std::string& path_;
  BlobOrigins* origins_;
};

}  // namespace

bool is_compiled(const ModelFolder& folder) {
  return folder.has(kArchiveFile) || folder.has(kProgramFile);
}

ir::Model read_compiled(const ModelFolder& folder, const std::string& path, BlobOrigins* origins) {
  return CompiledReader(folder, path, origins).read("", 0);
}

ir::Model model_of_program(ir::Program program, const std::string& path) {
  ir::Model model{.path = path};
  Description& description = model.description;
  for (ir::Function& function : program.functions) {
    drop_added_parameters(function);
    description.interfaces.push_back(describe(function));
    if (description.default_function.empty() || function.name == "main") {
      description.default_function = function.name;
    }
    model.specification_version =
        std::max(model.specification_version, static_cast<int>(function.opset));
  }
  if (description.interfaces.size() == 1 && description.default_function == "main") {
    description.interfaces[0].function.clear();
    description.default_function.clear();
  }
  model.body = std::move(program);
  return model;
}

}  // namespace russet::formats
