#include "language/vocabulary.h"

#include <algorithm>

#include "base/fail.h"
#include "base/mapped_file.h"
#include "base/paths.h"
#include "formats/json_file.h"

namespace russet::language {
namespace {

constexpr std::string_view kUsualEndTokens[] = {"<|endoftext|>", "<|end_of_text|>", "<|eot_id|>",
                                                "<|im_end|>",    "<end_of_turn>",   "<eos>",
                                                "</s>"};

/// Empty if the folder has no such file.
std::string file_in(const std::string& folder, std::string_view name) {
  if (!is_folder(folder)) return {};
  std::string path = fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
  return kind_of(path) == PathKind::missing ? "" : path;
}

/// Models round their vocabularies up, and a few tokenizers end in special tokens that the model
/// lacks.
bool could_serve(const data::Tokenizer& tokenizer, int64_t vocabulary) {
  constexpr int64_t kMostExtraTokens = 256;
  const int64_t padding = vocabulary - tokenizer.size();
  if (padding > 0) return padding < 128 || (vocabulary % 8 == 0 && padding <= vocabulary / 20);
  for (int64_t id = vocabulary; id < tokenizer.size(); ++id) {
    if (!tokenizer.is_special(static_cast<int32_t>(id))) return false;
  }
  return -padding <= kMostExtraTokens;
}

/// Adds the tokens that a key of a JSON file gives: as an id, a list of ids, or a token's text.
void add_end_tokens(const std::string& path, const char* key, const data::Tokenizer* tokenizer,
                    std::vector<int32_t>& ids) {
  if (path.empty()) return;
  const auto add = [&](const nlohmann::json& value) {
    const nlohmann::json& token = value.is_object() ? value.at("content") : value;
    if (token.is_null() || (token.is_string() && tokenizer == nullptr)) return;
    const std::optional<int32_t> id =
        token.is_string() ? tokenizer->id_of(token.get<std::string>()) : token.get<int32_t>();
    if (id) ids.push_back(*id);
  };
  at_place({.file = path}, [&] {
    formats::read_json(MappedFile(path).text(), "this", [&](const nlohmann::json& json) {
      const auto found = json.find(key);
      if (found == json.end()) return;
      found->is_array() ? void(std::for_each(found->begin(), found->end(), add)) : add(*found);
    });
  });
}

/// Empty if there is none.
std::string find_tokenizer(const Layout& layout, const std::string& given) {
  constexpr std::string_view kName = "tokenizer.json";
  const std::string& named = given.empty() ? layout.tokenizer : given;
  if (named.empty()) {
    const std::string inside = file_in(layout.file, kName);
    return inside.empty() ? file_in(parent_of(layout.file), kName) : inside;
  }
  if (!is_folder(named)) return named;
  std::string path = file_in(named, kName);
  if (path.empty()) {
    throw Error(ErrorCode::bad_argument, "this folder has no tokenizer.json", {.file = named});
  }
  return path;
}

}  // namespace

data::Tokenizer read_tokenizer(const std::string& given, const Layout& layout, int64_t vocabulary) {
  const std::string path = find_tokenizer(layout, given);
  if (path.empty()) {
    throw Error(ErrorCode::bad_argument,
                "there is no tokenizer.json in the model's folder; give one with --tokenizer, or "
                "give token ids",
                {.file = layout.file});
  }
  data::Tokenizer tokenizer(path);
  if (!could_serve(tokenizer, vocabulary)) {
    throw Error(ErrorCode::bad_argument,
                fmt::format("this tokenizer has {} tokens, but {} has a vocabulary of {}; give the "
                            "model's own with --tokenizer",
                            tokenizer.size(), layout.file, vocabulary),
                {.file = path});
  }
  return tokenizer;
}

std::optional<data::Tokenizer> try_tokenizer(const std::string& given, const Layout& layout,
                                             int64_t vocabulary) {
  try {
    return read_tokenizer(given, layout, vocabulary);
  } catch (const Error& error) {
    if (!given.empty() || error.code() == ErrorCode::cancelled) throw;
    return std::nullopt;
  }
}

std::vector<int32_t> find_end_tokens(const Layout& layout, const data::Tokenizer* tokenizer) {
  std::vector<int32_t> ids = layout.end_tokens;
  std::vector<std::string> folders = {parent_of(layout.file)};
  if (tokenizer != nullptr) folders.insert(folders.begin(), parent_of(tokenizer->path()));
  for (const std::string& folder : folders) {
    if (!ids.empty()) return ids;
    add_end_tokens(file_in(folder, "generation_config.json"), "eos_token_id", tokenizer, ids);
    add_end_tokens(file_in(folder, "tokenizer_config.json"), "eos_token", tokenizer, ids);
    if (ids.empty()) add_end_tokens(file_in(folder, "config.json"), "eos_token_id", tokenizer, ids);
  }
  if (!ids.empty() || tokenizer == nullptr) return ids;
  for (const std::string_view name : kUsualEndTokens) {
    const std::optional<int32_t> id = tokenizer->id_of(name);
    if (id && tokenizer->is_special(*id)) ids.push_back(*id);
  }
  return ids;
}

}  // namespace russet::language
