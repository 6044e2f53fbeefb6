#include "formats/executorch/methods.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/suggest.h"
#include "formats/executorch/partitions.h"
#include "ir/names.h"

namespace russet::formats::executorch {
namespace {

/// Keeps only `function`, renamed to `name`. With an empty `name` the result is a single-function
/// model.
ir::Model with_one_function(ir::Model model, const std::string& function, const std::string& name) {
  Interface interface = model.description.interface_of(function);
  if (auto* program = std::get_if<ir::Program>(&model.body)) {
    program->functions = {ir::function_of(*program, interface)};
    program->functions[0].name = name.empty() ? "main" : name;
  }
  interface.function = model.description.default_function = name;
  if (!name.empty()) {
    // Only from this version on does a specification name its functions.
    model.specification_version =
        std::max(model.specification_version, static_cast<int>(ir::Opset::ios18));
  }
  model.description.interfaces = {std::move(interface)};
  return model;
}

/// Reads each partition's model once, so that partitions with the same model share its constants.
class PartitionModels {
 public:
  PartitionModels(const std::string& path, BlobOrigins* origins) : path_(path), origins_(origins) {}

  ir::Model of(const Partition& partition) {
    return at_place({.function = partition.name}, [&] {
      if (!models_.contains(partition.files)) {
        ir::Model model = read_folder(ModelFolder(partition.files), path_, origins_);
        model.attachments.clear();  // They describe the partition to ExecuTorch alone.
        models_[partition.files] = std::move(model);
      }
      return with_one_function(models_[partition.files], partition.function, "");
    });
  }

 private:
  const std::string& path_;
  BlobOrigins* origins_;
  std::map<std::shared_ptr<const PackedFiles>, ir::Model> models_;
};

/// Builds a pipeline from a method's delegate calls. Partitions name their features independently,
/// and a pipeline connects its stages by name, so each value gets a unique name.
class PipelineBuilder {
 public:
  explicit PipelineBuilder(const Method& method) : method_(method) {}

  void add(const DelegateCall& call, const Partition& partition, ir::Model stage) {
    const size_t inputs = partition.inputs.size();
    require(call.arguments.size() == inputs + partition.outputs.size(),
            "a call has {} arguments, but its Core ML model takes {} and returns {}",
            call.arguments.size(), inputs, partition.outputs.size());
    const Interface& own = stage.description.interfaces[0];
    ir::NewNames names;
    for (size_t i = 0; i < inputs; ++i) {
      const std::string& name = partition.inputs[i];
      names[name] = input_for(call.arguments[i], named(own.inputs, name)).name;
    }
    for (size_t i = 0; i < partition.outputs.size(); ++i) {
      const std::string& name = partition.outputs[i];
      names[name] = define(call.arguments[inputs + i], named(own.outputs, name)).name;
    }
    for (FeatureDescription state : own.states) {
      const auto [entry, added] = states_.try_emplace({call.partition, state.name});
      if (added) entry->second = fresh(state.name);
      state.name = names[state.name] = entry->second;
      if (added) interface_.states.push_back(state);
    }
    if (method_.calls.size() > 1) {
      if (!std::holds_alternative<ir::Program>(stage.body)) {
        fail(ErrorCode::unsupported, "only ML Programs can be run in turn");
      }
      ir::rename_features(stage, names);
    }
    stages_.push_back(std::move(stage));
  }

  ir::Model finish() {
    for (const int32_t value : method_.outputs) {
      if (!features_.contains(value)) {
        fail(ErrorCode::unsupported, "the method returns a value that Core ML does not compute");
      }
      const FeatureDescription& output = features_.at(value);
      if (std::count(interface_.outputs.begin(), interface_.outputs.end(), output) == 0) {
        interface_.outputs.push_back(output);
      }
    }
    if (stages_.size() == 1) return std::move(stages_[0]);
    ir::Model model{.path = stages_[0].path, .description = {.interfaces = {interface_}}};
    for (const ir::Model& stage : stages_) {
      model.specification_version =
          std::max(model.specification_version, stage.specification_version);
    }
    model.body = ir::Pipeline{.stages = std::move(stages_)};
    return model;
  }

 private:
  static const FeatureDescription& named(const std::vector<FeatureDescription>& features,
                                         const std::string& name) {
    for (const FeatureDescription& feature : features) {
      if (feature.name == name) return feature;
    }
    fail(ErrorCode::bad_model, "a call passes '{}', which its Core ML model lacks", name);
  }

  std::string fresh(const std::string& stem) {
    std::string name = stem;
    for (int n = 2; !taken_.insert(name).second; ++n) name = fmt::format("{}_{}", stem, n);
    return name;
  }

  const FeatureDescription& define(int32_t value, FeatureDescription feature) {
    feature.name = fresh(feature.name);
    return features_[value] = std::move(feature);
  }

  const FeatureDescription& input_for(int32_t value, const FeatureDescription& feature) {
    if (features_.contains(value)) return features_.at(value);
    if (std::count(method_.inputs.begin(), method_.inputs.end(), value) == 0) {
      fail(ErrorCode::unsupported, "'{}' is a constant or a buffer that is kept outside Core ML",
           feature.name);
    }
    return interface_.inputs.emplace_back(define(value, feature));
  }

  const Method& method_;
  Interface interface_;
  std::vector<ir::Model> stages_;
  std::map<int32_t, FeatureDescription> features_;
  /// The new names of states, by partition and old name.
  std::map<std::pair<size_t, std::string>, std::string> states_;
  std::set<std::string> taken_;
};

ir::Model model_of(const DelegatedMethod& delegated, PartitionModels& models) {
  const Method& method = delegated.method;
  if (!method.operators.empty()) {
    fail(ErrorCode::unsupported,
         "Russet runs only what is delegated to Core ML, and these operators are not: {}",
         fmt::join(method.operators, ", "));
  }
  if (method.calls.empty()) fail(ErrorCode::unsupported, "the method does not call Core ML");
  PipelineBuilder pipeline(method);
  for (const DelegateCall& call : method.calls) {
    const Partition& partition = delegated.partitions[call.partition];
    pipeline.add(call, partition, models.of(partition));
  }
  return pipeline.finish();
}

std::string_view default_method(const std::vector<DelegatedMethod>& methods) {
  std::string_view first;
  for (const auto& [method, partitions] : methods) {
    if (method.name == "forward") return method.name;
    if (first.empty() && !partitions.empty()) first = method.name;
  }
  return first;
}

}  // namespace

Contents read_partitions(const FileView& file, const std::string& path) {
  const std::vector<DelegatedMethod> methods = read_methods(file);
  Contents contents{.default_method = std::string(default_method(methods))};
  PartitionModels models(path, &contents.origins);
  for (const auto& [method, partitions] : methods) {
    for (const Partition& partition : partitions) {
      contents.parts.push_back({partition.name, models.of(partition)});
    }
    for (const std::string& name : method.operators) {
      contents.not_delegated.push_back(fmt::format("{}: {}", method.name, name));
    }
  }
  return contents;
}

ir::Model read_method(const FileView& file, const std::string& path, const std::string& name) {
  const std::vector<DelegatedMethod> methods = read_methods(file);
  const std::string wanted(name.empty() ? default_method(methods) : name);
  PartitionModels models(path, nullptr);
  std::vector<std::string_view> names;
  for (const DelegatedMethod& each : methods) {
    if (each.method.name == wanted) {
      return at_place({.function = wanted},
                      [&] { return with_one_function(model_of(each, models), "", name); });
    }
    names.push_back(each.method.name);
    for (const Partition& partition : each.partitions) {
      if (partition.name == wanted) return with_one_function(models.of(partition), "", name);
      if (partition.name != each.method.name) names.emplace_back(partition.name);
    }
  }
  fail(ErrorCode::bad_argument, "there is no method '{}'; {}", wanted, suggest(wanted, names));
}

}  // namespace russet::formats::executorch
