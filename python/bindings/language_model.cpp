#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arguments.h"
#include "bindings.h"
#include "russet/generate.h"
#include "values.h"

namespace russet::python {
namespace {

void load_language_model(LanguageModel* model, nb::handle given) {
  Arguments arguments(given);
  const std::string path = arguments.path("model");
  const auto options = arguments.options<LanguageModelOptions>();
  const ProgressCallback progress = to_progress(nb::none());
  const WithoutGil released;
  new (model) LanguageModel(path, options, progress);
}

std::vector<int32_t> to_token_ids(nb::handle ids) {
  std::vector<int32_t> tokens;
  read("tokens", ids, tokens);
  return tokens;
}

/// The Python function among the options must outlive the result.
Generation start_generation(const LanguageModel& model, nb::handle prompt, nb::handle given) {
  const auto options = Arguments(given).options<GenerateOptions>();
  const std::vector<int32_t> tokens = to_token_ids(prompt);
  const WithoutGil released;
  return model.generate(tokens, options);
}

/// The id, the text, and why it is the last token if it is.
nb::object next_token(Generation& generation) {
  std::optional<GeneratedToken> token;
  {
    const WithoutGil released;
    token = generation.next();
  }
  if (!token) return nb::none();
  const std::optional<Stop> stop = generation.report().stop;
  return nb::make_tuple(
      token->id, to_text(token->text),
      to_text(stop ? split_names(spellings(*stop))[static_cast<size_t>(*stop)] : ""));
}

std::vector<int32_t> encode_prompt(const LanguageModel& model, const nb::bytes& bytes) {
  const std::string_view text(bytes.c_str(), bytes.size());
  const WithoutGil released;
  return model.encode(text);
}

std::vector<int32_t> read_prompt(const LanguageModel& model, nb::handle given) {
  const std::string path = to_path(given);
  const WithoutGil released;
  return model.read_tokens(path);
}

nb::object logits_after(const LanguageModel& model, nb::handle ids) {
  const std::vector<int32_t> tokens = to_token_ids(ids);
  const ProgressCallback progress = to_progress(nb::none());
  Tensor logits;
  {
    const WithoutGil released;
    logits = model.logits(tokens, progress);
  }
  return to_array(logits);
}

}  // namespace

void bind_language_model(nb::module_& module) {
  nb::class_<Generation>(module, "Generation")
      .def("next", next_token, kAwaited)
      .def("report_json",
           [](const Generation& generation) { return to_json(generation.report()); });

  nb::class_<LanguageModel>(module, "LanguageModel")
      .def("__init__", load_language_model, kAwaited)
      .def("context", &LanguageModel::context)
      .def("vocabulary", &LanguageModel::vocabulary)
      .def("encode", encode_prompt, kAwaited)
      .def("read_tokens", read_prompt, kAwaited)
      .def("generate", start_generation, kAwaited)
      .def("logits", logits_after, kAwaited);
}

}  // namespace russet::python
