#include "data/tokenizer/tokenizer.h"

#include <algorithm>

#include "base/fail.h"
#include "base/mapped_file.h"
#include "base/paths.h"
#include "data/tokenizer/added_tokens.h"
#include "data/tokenizer/bpe.h"
#include "data/tokenizer/decoder.h"
#include "data/tokenizer/normalizer.h"
#include "data/tokenizer/post_processor.h"
#include "data/tokenizer/pre_tokenizer.h"
#include "data/tokenizer/tokenizer_file.h"
#include "data/tokenizer/utf8.h"

namespace russet::data {
namespace {

Section root_of(const nlohmann::json& settings) {
  require(settings.is_object() && settings.contains("model"),
          "this is not a tokenizer.json: it has no 'model'");
  Section root(settings);
  root.allow_only({"version", "truncation", "padding", "added_tokens", "normalizer",
                   "pre_tokenizer", "model", "post_processor", "decoder"});
  if (const Section version = root["version"]; !version.is_null() && version.text() != "1.0") {
    version.refuse(version.text(), "1.0");
  }
  return root;
}

}  // namespace

struct Tokenizer::Parts {
  // The model comes first, since its kind is the best reason to give for a refusal.
  Parts(std::string file_path, const Section& root, TokenizerFile& file)
      : path(std::move(file_path)),
        model(root["model"], std::move(file.vocabulary), file.merges),
        normalizer(root["normalizer"]),
        added(root["added_tokens"], model.vocabulary(), normalizer),
        size(std::max(model.vocabulary().end(), added.end())),
        pre_tokenizer(root["pre_tokenizer"]),
        post_processor(root["post_processor"], size),
        decoder(root["decoder"]) {
    for (const Section& fit : {root["truncation"], root["padding"]}) {
      if (!fit.is_null()) fit.refuse("fitting texts to a length", "null");
    }
  }

  Decoder::Tokens tokens_of(std::span<const int32_t> ids) const {
    Decoder::Tokens tokens;
    tokens.reserve(ids.size());
    for (const int32_t id : ids) {
      if (const AddedToken* added_token = added.find(id)) {
        tokens.push_back(added_token->text);
      } else if (const auto token = model.vocabulary().token_of(id)) {
        tokens.emplace_back(*token);
      }
    }
    return tokens;
  }

  std::string decode(Decoder& state, std::span<const int32_t> ids, bool are_last) const {
    return at_place({.file = path}, [&] { return state.decode(tokens_of(ids), are_last); });
  }

  std::string path;
  Bpe model;
  Normalizer normalizer;
  AddedTokens added;
  int64_t size;
  PreTokenizer pre_tokenizer;
  PostProcessor post_processor;
  Decoder decoder;
};

Tokenizer::Tokenizer(const std::string& path) {
  const std::string file_path =
      is_folder(path) ? path + (path.ends_with('/') ? "" : "/") + "tokenizer.json" : path;
  parts_ = at_place({.file = file_path}, [&] {
    TokenizerFile file(MappedFile(file_path).text());
    return std::make_shared<const Parts>(file_path, root_of(file.settings), file);
  });
}

std::vector<int32_t> Tokenizer::encode(std::string_view text, bool add_special_tokens) const {
  if (const size_t valid = scan_utf8(text).valid; valid < text.size()) {
    fail(ErrorCode::bad_data, "the text is not UTF-8: there is no character at byte {}", valid);
  }
  const Parts& parts = *parts_;
  std::vector<int32_t> ids;
  if (add_special_tokens) ids = parts.post_processor.before;

  Bpe::Encoder encoder(parts.model, ids);
  const auto on_word = [&](TextPiece word) { encoder.encode(word.text); };
  const auto on_normalized = [&](TextPiece piece) { parts.pre_tokenizer.cut(piece, on_word); };
  const auto on_raw = [&](TextPiece piece) {
    parts.added.after_normalizing().cut({parts.normalizer(piece.text), piece.is_first}, ids,
                                        on_normalized);
  };
  at_place({.file = parts.path}, [&] {
    parts.added.before_normalizing().cut({text, true}, ids, on_raw);
  });

  const std::vector<int32_t>& after = parts.post_processor.after;
  if (add_special_tokens) ids.insert(ids.end(), after.begin(), after.end());
  return ids;
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  Decoder decoder = parts_->decoder;
  return parts_->decode(decoder, ids, true);
}

int64_t Tokenizer::size() const { return parts_->size; }

std::optional<int32_t> Tokenizer::id_of(std::string_view token) const {
  const std::optional<int32_t> id = parts_->added.id_of(token);
  return id ? id : parts_->model.vocabulary().id_of(token);
}

bool Tokenizer::is_special(int32_t id) const {
  const AddedToken* token = parts_->added.find(id);
  return token != nullptr && token->special;
}

const std::string& Tokenizer::path() const { return parts_->path; }

struct StreamDecoder::State {
  std::shared_ptr<const Tokenizer::Parts> parts;
  Decoder decoder;
};

StreamDecoder::StreamDecoder(const Tokenizer& tokenizer, std::span<const int32_t> prompt)
    : state_(std::make_unique<State>(State{tokenizer.parts_, tokenizer.parts_->decoder})) {
  state_->parts->decode(state_->decoder, prompt, false);
}

StreamDecoder::StreamDecoder(StreamDecoder&& other) noexcept = default;
StreamDecoder& StreamDecoder::operator=(StreamDecoder&& other) noexcept = default;
StreamDecoder::~StreamDecoder() = default;

std::string StreamDecoder::push(int32_t id) {
  return state_->parts->decode(state_->decoder, {&id, 1}, false);
}

std::string StreamDecoder::finish() { return state_->parts->decode(state_->decoder, {}, true); }

}  // namespace russet::data
