#include "language/text.h"

#include <algorithm>

#include "base/fail.h"
#include "base/mapped_file.h"
#include "base/paths.h"
#include "data/array_reader.h"
#include "language/vocabulary.h"
#include "russet/internal/text.h"

namespace russet::language {
namespace {

constexpr int64_t kUsualWindow = 512;

template <typename Id>
std::vector<int32_t> checked_ids(std::span<const Id> ids, const Model& model) {
  if (ids.empty()) fail(ErrorCode::bad_data, "the text is empty");
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] >= 0 && ids[i] < model.vocabulary()) continue;
    fail(ErrorCode::bad_data,
         "token {} has the id {}, but {} has a vocabulary of {}; is the tokenizer the model's own?",
         i, ids[i], model.path(), model.vocabulary());
  }
  return {ids.begin(), ids.end()};
}

std::vector<int32_t> read_ids(const std::string& path, const Model& model) {
  const Tensor ids = data::ArrayReader([&] { return open_stream(path); }).read_whole();
  if (!is_integer(ids.dtype())) {
    fail(ErrorCode::bad_data, "token ids must be integers, not {}", ids.dtype());
  }
  if (ids.count() > 0 && ids.shape().rank() > 1 && ids.count() != ids.shape().back()) {
    fail(ErrorCode::bad_data, "token ids must lie in one row, not in the shape {}", ids.shape());
  }
  return checked_ids(ids.as(DType::int64).values<int64_t>(), model);
}

std::string plain_text(std::string_view contents) {
  if (contents.starts_with("\xFF\xFE") || contents.starts_with("\xFE\xFF")) {
    fail(ErrorCode::bad_data, "the text is in UTF-16 or UTF-32; save it as UTF-8");
  }
  if (contents.starts_with("\xEF\xBB\xBF")) contents.remove_prefix(3);
  if (contents.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    fail(ErrorCode::bad_data, "the text is empty");
  }
  if (const size_t zero = contents.find('\0'); zero != std::string_view::npos) {
    fail(ErrorCode::bad_data, "byte {} is zero, so this is not text; give UTF-8 or an .npy", zero);
  }
  std::string text;
  text.reserve(contents.size());
  for (size_t i = 0; i < contents.size(); ++i) {
    if (contents.substr(i, 2) != "\r\n") text += contents[i] == '\r' ? '\n' : contents[i];
  }
  return text;
}

int64_t window_size(const Text& text, std::initializer_list<const Model*> models) {
  require_argument(text.window == 0 || text.window > 1, "a window needs 2 tokens or more, not {}",
                   text.window);
  int64_t size = text.window > 0 ? text.window : kUsualWindow;
  for (const Model* model : models) {
    if (text.window > model->context() || model->context() < 2) {
      throw Error(ErrorCode::bad_argument,
                  fmt::format("a window of {} tokens is longer than the model's context of {}",
                              std::max(text.window, 2), model->context()),
                  {.file = model->path()});
    }
    size = std::min(size, model->context());
  }
  return size;
}

}  // namespace

std::vector<int32_t> read_tokens(const std::string& path, const Model& model,
                                 FunctionRef<data::Tokenizer()> tokenizer) {
  return at_place({.file = path}, [&] {
    const MappedFile file(path);
    if (file.text().starts_with(data::kNpyMagic)) return read_ids(path, model);
    const std::string text = plain_text(file.text());
    return checked_ids<int32_t>(tokenizer().encode(text), model);
  });
}

Windows::Windows(const Text& text, const Layout& layout, std::initializer_list<const Model*> models)
    : path_(text.path), size_(window_size(text, models)) {
  require_argument(text.max_samples >= 0, "the most windows must be 0 or more, not {}",
                   text.max_samples);
  require_argument(text.path.empty() || text.tokens.empty(), "give a file or tokens, not both");
  const Model& model = **models.begin();
  const auto tokenizer = [&] {
    return tokenizer_.emplace(read_tokenizer(text.tokenizer, layout, model.vocabulary()));
  };
  tokens_ = path_.empty() ? checked_ids<int32_t>(text.tokens, model)
                          : read_tokens(path_, model, tokenizer);
  if (!tokenizer_) tokenizer_ = try_tokenizer(text.tokenizer, layout, model.vocabulary());
  if (tokens_.size() < 2) {
    throw Error(ErrorCode::bad_data, "the text has only one token, so none can be predicted",
                {.file = path_});
  }
  if (text.max_samples > 0)
    tokens_.resize(std::min<int64_t>(std::ssize(tokens_), text.max_samples * size_));
  if (std::ssize(tokens_) % size_ == 1) tokens_.pop_back();
}

std::span<const int32_t> Windows::operator[](int64_t index) const {
  const std::span<const int32_t> rest = tokens().subspan(index * size_);
  return rest.first(std::min<int64_t>(size_, std::ssize(rest)));
}

std::string Windows::name(int64_t index) const {
  return fmt::format("{}{}window {}", name_of(path_), path_.empty() ? "" : ", ", index + 1);
}

std::string Windows::spell(std::span<const int32_t> ids) const {
  if (tokenizer_) return tokenizer_->decode(ids);
  std::string text;
  for (const int32_t id : ids) text += fmt::format("{}{}", text.empty() ? "" : " ", id);
  return text;
}

}  // namespace russet::language
