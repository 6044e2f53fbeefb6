#include "fuzz/targets.h"

#include <stdexcept>
#include <vector>

#include "base/digest.h"
#include "base/paths.h"
#include "check/checker.h"
#include "data/image_file.h"
#include "data/labels/labels.h"
#include "data/made_up.h"
#include "data/tokenizer/tokenizer.h"
#include "data/tokenizer/utf8.h"
#include "formats/compiled/compiled_model.h"
#include "formats/executorch/container.h"
#include "formats/executorch/methods.h"
#include "formats/manifest.h"
#include "formats/mil_text/mil_text.h"
#include "formats/model_file.h"
#include "ir/classic.h"
#include "optimize/ranges/statistics_file.h"
#include "optimize/recipe/config.h"
#include "runtime/session.h"
#include "russet/samples.h"
#include "support/scoped_limit.h"
#include "support/sessions.h"
#include "support/temp_folder.h"
#include "tasks/class_names.h"

namespace russet::test {
namespace {

using formats::FileView;

/// A copy on the heap, whose ends the sanitizer guards.
FileView file_of(std::string_view bytes) {
  const auto copy = std::make_shared<const std::vector<char>>(bytes.begin(), bytes.end());
  return {{copy->data(), copy->size()}, copy};
}

/// For the readers that take a path.
std::string on_disk(std::string_view bytes) {
  static const TempFolder folder;
  return folder.write("input", bytes);
}

void read_some(SampleSource& source, const Interface& interface) {
  source.prepare(interface);
  for (int count = 0; count < 8 && source.next(); ++count) continue;
}

formats::ModelFolder folder_of(std::string_view bytes, const std::vector<std::string>& names,
                               formats::PackedFiles files = {}) {
  for (const std::string& name : names) {
    const std::string_view contents = bytes.substr(0, bytes.find(kDivider));
    if (!contents.empty()) files[name] = file_of(contents);
    bytes.remove_prefix(std::min(bytes.size(), contents.size() + kDivider.size()));
  }
  return formats::ModelFolder(std::make_shared<const formats::PackedFiles>(std::move(files)));
}

/// Does what `inspect --mil`, `check` and `run` would.
void use(const ir::Model& model) {
  if (const auto* program = std::get_if<ir::Program>(&model.body)) formats::print_program(*program);
  static const rules::Checker checker({});
  checker.find(model, nullptr);
  const runtime::Session session(model, test::on_cpu({.threads = 1}));
  runtime::States states = session.make_states();
  session.run(data::made_up_inputs(session.interface()), {.states = &states});
}

/// The specification of an ML Program, a NeuralNetwork or a pipeline; its weights; its manifest.
void package(std::string_view bytes) {
  const std::string model = "Data/com.apple.CoreML/model.mlmodel";
  static const FileView manifest = file_of(formats::encode_manifest({.model = {model}}, ""));
  use(formats::read_folder(
      folder_of(bytes, {model, "Data/com.apple.CoreML/weights/weight.bin", "Manifest.json"},
                {{"Manifest.json", manifest}}),
      "fuzz.mlpackage", nullptr));
}

Feature any_value_for(const FeatureDescription& input) {
  const bool has_texts = input.dtype == DType::string;
  const ir::Labels keys = has_texts ? ir::Labels(std::vector<std::string>{"a", "red"})
                                    : ir::Labels(std::vector<int64_t>{0, 2});
  if (input.kind == FeatureKind::string) return std::string("red");
  if (input.kind == FeatureKind::sequence) return Scores{keys};
  if (input.kind == FeatureKind::dictionary) return Scores{keys, {1, 2}};
  FeatureDescription required = input;
  required.optional = false;
  return data::made_up_inputs({.inputs = {required}}).at(input.name);
}

/// A specification of trees, a linear model, a feature stage or a pipeline of them, run on a batch.
void classic(std::string_view bytes) {
  const ir::Model model = formats::read_model(on_disk(bytes));
  const runtime::Session session(model, test::on_cpu({.threads = 1}));
  Batch batch;
  for (const FeatureDescription& input : session.interface().inputs) {
    if (!input.optional || bytes.size() % 2 == 0)
      batch[input.name] = std::vector(9, any_value_for(input));
  }
  session.run_batch(batch);
}

/// With neither of the last two files, the text is read as a model by itself.
void compiled(std::string_view bytes) {
  const formats::ModelFolder folder =
      folder_of(bytes, {"model.mil", "weights/weight.bin", "coremldata.bin", "metadata.json"});
  if (folder.has("coremldata.bin") || folder.has("metadata.json")) {
    return use(formats::read_folder(folder, "fuzz.mlmodelc", nullptr));
  }
  formats::WeightReader weights(folder, "");
  use(formats::model_of_program(formats::parse_program(folder.open("model.mil").text, weights),
                                "fuzz.mil"));
}

/// A .pte file, or a zipped model.
void container(std::string_view bytes) {
  const FileView file = file_of(bytes);
  if (!formats::executorch::is_pte(file.text)) {
    formats::read_model(on_disk(bytes));
    return;
  }
  formats::executorch::read_partitions(file, "fuzz.pte");
  use(formats::executorch::read_method(file, "fuzz.pte", ""));
}

/// .npy, .npz, JPEG and PNG, for a model that takes an array and for one that takes an image.
void samples(std::string_view bytes) {
  const FeatureDescription array{.name = "x", .shape = {1, 3}};
  const FeatureDescription image{.name = "x", .kind = FeatureKind::image, .shape = {4, 6}};
  const bool is_array = bytes.starts_with("\x93") || bytes.starts_with("PK");
  const auto source = open_samples(on_disk(bytes), {.resize = Resize::crop});
  read_some(*source, {.inputs = {is_array && bytes.size() % 8 == 0 ? array : image}});
}

/// In a folder of its own.
std::string on_disk_as(std::string_view bytes, const std::string& extension) {
  static const TempFolder folder;
  return folder.write(extension + "/input." + extension, bytes);
}

void table(std::string_view bytes) {
  read_some(*open_samples(on_disk_as(bytes, "csv")),
            {.inputs = {{.name = "x", .shape = {1}},
                        {.name = "a", .shape = {1, 2}, .optional = true},
                        {.name = "b", .kind = FeatureKind::int64, .optional = true},
                        {.name = "words",
                         .kind = FeatureKind::dictionary,
                         .dtype = DType::int64,
                         .optional = true},
                        {.name = "tags",
                         .kind = FeatureKind::sequence,
                         .dtype = DType::string,
                         .optional = true}},
             .takes_missing_values = bytes.size() % 2 == 0});
}

void sound(std::string_view bytes) {
  read_some(*open_data(on_disk_as(bytes, "wav"),
                       {.sample_rate = bytes.size() % 2 == 0 ? 0 : 8000, .hop = 50}),
            {.inputs = {{.name = "x", .shape = {1, 64}}}});
}

/// How the file starts chooses the reader.
void labels(std::string_view bytes) {
  if (bytes.starts_with(data::kPngMagic)) return void(data::read_mask(on_disk(bytes)));
  if (bytes.starts_with("0 ")) return void(data::read_yolo(parent_of(on_disk_as(bytes, "txt"))));
  if (bytes.starts_with("{\"i")) return void(data::read_coco(on_disk(bytes)));
  data::LabelList list =
      data::read_label_list(on_disk_as(bytes, bytes.starts_with("\x93") ? "npy" : "csv"), {});
  list.index.match("data/s0.npy");
  const tasks::Classes classes(list.labels, 0);
  for (const std::string& label : list.labels) classes.find(label);
}

/// The input lacks the checksum at the end, which no mutation could get right.
void statistics(std::string_view bytes) {
  const Digest digest = digest_of(bytes);
  const std::string path = on_disk(
      std::string(bytes).append(reinterpret_cast<const char*>(digest.data()), sizeof digest));
  optimize::encode_statistics(optimize::read_statistics(std::vector{path, path}));
}

void config(std::string_view bytes) {
  using optimize::Config;
  const Config read = optimize::read_config(
      on_disk(bytes), bytes.size() % 2 == 0 ? Config::For::compress : Config::For::quantize);
  optimize::OpSettings settings;
  read.all.edit(settings);
  for (const auto* entries : {&read.by_type, &read.by_name}) {
    for (const Config::Entry& entry : *entries) entry.edit(settings);
  }
}

/// A tokenizer.json, and a text.
void tokenizer(std::string_view bytes) {
  const std::string_view file = bytes.substr(0, bytes.find(kDivider));
  const FileView text =
      file_of(bytes.substr(std::min(bytes.size(), file.size() + kDivider.size())));
  const data::Tokenizer loaded(on_disk(file));
  const auto whole = [](const std::string& piece) {
    if (data::scan_utf8(piece).valid < piece.size()) throw std::logic_error("half a character");
  };

  // The text's bytes serve as ids too, in an order that encoding would never give.
  std::vector<int32_t> ids = loaded.encode(text.text);
  for (const char byte : text.text) ids.push_back(static_cast<uint8_t>(byte) % 32);
  whole(loaded.decode(ids));
  data::StreamDecoder stream(loaded, std::span(ids).first(ids.size() / 2));
  for (const int32_t id : ids) whole(stream.push(id));
  whole(stream.finish());
}

}  // namespace

const std::map<std::string, FuzzTarget, std::less<>>& fuzz_targets() {
  static const std::map<std::string, FuzzTarget, std::less<>> targets = {
      {"package", package},     {"compiled", compiled},     {"container", container},
      {"samples", samples},     {"statistics", statistics}, {"config", config},
      {"tokenizer", tokenizer}, {"table", table},           {"sound", sound},
      {"labels", labels},       {"classic", classic}};
  return targets;
}

std::string try_input(FuzzTarget target, std::string_view bytes) {
  const ScopedLimit limits[] = {{Limit::ops, 2000},
                                {Limit::tensor_bytes, 1 << 20},
                                {Limit::unpacked_bytes, 1 << 20},
                                {Limit::image_pixels, 1 << 16},
                                {Limit::loop_iterations, 20}};
  try {
    target(bytes);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace russet::test
