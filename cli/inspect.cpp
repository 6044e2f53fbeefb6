#include "russet/inspect.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "command.h"
#include "options.h"
#include "russet/error.h"
#include "terminal.h"

namespace russet::cli {
namespace {

constexpr size_t kLongestValue = 200;

std::string format_type(const FeatureDescription& feature) {
  const std::string_view dtype = dtype_name(feature.dtype);
  switch (feature.kind) {
    case FeatureKind::array:
    case FeatureKind::state: return fmt::format("{} {}", dtype, format_shapes(feature));
    case FeatureKind::image:
      return fmt::format("{} image {}", to_string(feature.color_space), format_shapes(feature));
    case FeatureKind::dictionary: return fmt::format("dictionary by {}", dtype);
    case FeatureKind::sequence: return fmt::format("sequence of {}", dtype);
    default: return std::string(to_string(feature.kind));
  }
}

void print_section(std::string_view heading, const Table& rows) {
  if (rows.empty()) return;
  print_line();
  print_heading(heading);
  print_table(rows);
}

void print_interface(const Interface& interface, const std::string& default_function) {
  Table rows;
  const auto add = [&](const char* role, const std::vector<FeatureDescription>& features) {
    for (const FeatureDescription& feature : features) {
      const std::string type = format_type(feature) + (feature.optional ? ", optional" : "");
      rows.push_back({role, feature.name, type, feature.summary});
    }
  };
  add("input", interface.inputs);
  add("state", interface.states);
  add("output", interface.outputs);
  const std::string& name = interface.function;
  const char* mark = name == default_function ? " (default)" : "";
  print_section(name.empty() ? "Interface" : fmt::format("Function {}{}", name, mark), rows);
}

Table metadata_rows(const Metadata& metadata) {
  Table rows;
  const auto add = [&](const std::string& key, const std::string& value) {
    if (value.empty()) return;
    size_t end = std::min(value.size(), kLongestValue);
    while (end < value.size() && (value[end] & 0xC0) == 0x80) ++end;  // Keeps a character whole.
    rows.push_back({key, value.substr(0, end) + (end < value.size() ? "..." : "")});
  };
  add("summary", metadata.summary);
  add("version", metadata.version);
  add("author", metadata.author);
  add("license", metadata.license);
  for (const auto& [key, value] : metadata.user_defined) add(key, value);
  return rows;
}

void print_ops(const std::map<std::string, int64_t>& ops) {
  std::multimap<int64_t, std::string, std::greater<>> by_count;
  for (const auto& [type, count] : ops) by_count.emplace(count, type);
  Table rows;
  int64_t total = 0;
  for (const auto& [count, type] : by_count) {
    rows.push_back({type, std::to_string(count)});
    total += count;
  }
  print_section(fmt::format("Ops: {}", total), rows);
}

void print_weights(const std::vector<WeightGroup>& weights) {
  Table rows;
  int64_t total = 0;
  for (const WeightGroup& group : weights) {
    rows.push_back({group.compression, std::string(dtype_name(group.dtype)),
                    format_bytes(group.bytes), format_count(group.tensors, "tensor")});
    total += group.bytes;
  }
  print_section("Weights: " + format_bytes(total), rows);
}

void print_inspection(const Inspection& found) {
  print_heading(fmt::format("{}, for {} or later (specification version {})", found.kind,
                            found.minimum_os, found.specification_version));
  if (!found.stages.empty()) print_line(fmt::format("Stages: {}", fmt::join(found.stages, ", ")));
  for (const Interface& interface : found.description.interfaces) {
    print_interface(interface, found.description.default_function);
  }
  print_section("Metadata", metadata_rows(found.description.metadata));
  print_ops(found.ops);
  print_weights(found.weights);
  Table unsupported;
  for (const std::string& name : found.unsupported) unsupported.push_back({name});
  print_section("Russet cannot run", unsupported);
}

class InspectCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Show a model's interface, metadata, ops and weights",
                       "russet inspect model.mlpackage");
    add_model(arguments, model_);
    add_json(arguments, json_);
    arguments.flag("--mil", mil_, "Print the program itself, as MIL text");
  }

  Exit run() override {
    if (mil_ && json_) throw Error(ErrorCode::bad_argument, "choose either --mil or --json");
    if (mil_) {
      print(inspect_mil(model_));
    } else if (json_) {
      print(to_json(inspect(model_)) + "\n");
    } else {
      print_inspection(inspect(model_));
    }
    return Exit::done;
  }

 private:
  std::string model_;
  bool json_ = false;
  bool mil_ = false;
};

const Registration inspect_command(10, "inspect", make<InspectCommand>);

}  // namespace
}  // namespace russet::cli
