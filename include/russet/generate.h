#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "russet/fields.h"
#include "russet/model.h"
#include "russet/progress.h"

// A language model's path is that of one model, of a folder with ANEMLL's meta.yaml, or of a YAML
// file that names its parts and the roles of their inputs.

namespace russet {

struct LanguageModelOptions {
  ModelOptions model;
  /// A tokenizer.json or its folder; empty for the one in or beside the model. It is read when text
  /// is first needed, so token ids work without one.
  std::string tokenizer;
  /// The tokens that end a text; empty for those that the model's files name.
  std::vector<int32_t> end_tokens;

  RUSSET_FIELDS(model, tokenizer, end_tokens)
};

struct GenerateOptions {
  /// If not set, it goes on until an end token or the context's end.
  std::optional<int> max_tokens;
  /// 0 takes the likeliest token. If not set it is 0, or 1 with `top_k` or `top_p`.
  std::optional<double> temperature;
  /// Draws from only so many of the likeliest tokens. 0 is all.
  int top_k = 0;
  /// Then from only the likeliest whose probabilities reach this sum.
  double top_p = 1;
  uint64_t seed = 0;
  /// Goes on past an end token.
  bool ignore_end = false;
  ProgressCallback progress;

  RUSSET_FIELDS(max_tokens, temperature, top_k, top_p, seed, ignore_end, progress)
};

/// Why a generation ended.
enum class Stop { end_token, context, max_tokens };
constexpr std::string_view spellings(Stop /*any*/) { return "end_token|context|max_tokens"; }

struct GenerateReport {
  /// What follows the prompt. An end token is among the tokens, but not in the text.
  std::string text;
  std::vector<int32_t> tokens;
  /// Not set until it has ended.
  std::optional<Stop> stop;
  int64_t prompt_tokens = 0;
  /// The time that the first token took, and that all the others did.
  double prompt_seconds = 0;
  double decode_seconds = 0;
};

struct GeneratedToken {
  int32_t id = 0;
  /// The new text, in whole characters. It may be empty, and always is without a tokenizer.
  std::string text;
};

/// One prompt being continued. It owns its state, keeps its model alive, and serves one thread at a
/// time.
class Generation {
 public:
  /// Computes the next token; nothing at the end. After a failure, it throws again.
  std::optional<GeneratedToken> next();
  /// Whether there is a tokenizer to give the tokens' text.
  bool has_text() const;
  /// All that has come so far.
  const GenerateReport& report() const;

  Generation(Generation&&) noexcept;
  Generation& operator=(Generation&&) noexcept;
  ~Generation();

 private:
  friend class LanguageModel;
  struct Impl;
  explicit Generation(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

/// A language model that is ready to run. Several threads may use one at once, and copies share it.
class LanguageModel {
 public:
  explicit LanguageModel(const std::string& path, const LanguageModelOptions& options = {},
                         const ProgressCallback& progress = {});

  /// The most tokens that a prompt and what follows it may have together.
  int64_t context() const;
  /// The number of logits.
  int64_t vocabulary() const;

  /// These throw if there is no tokenizer, or if it is not the model's.
  std::vector<int32_t> encode(std::string_view text) const;
  std::string decode(std::span<const int32_t> tokens) const;
  /// Reads UTF-8 text, or token ids from an .npy file.
  std::vector<int32_t> read_tokens(const std::string& path) const;

  Generation generate(std::string_view prompt, const GenerateOptions& options = {}) const;
  /// Without a tokenizer that Russet can use, this gives tokens but no text.
  Generation generate(std::span<const int32_t> prompt, const GenerateOptions& options = {}) const;

  /// The logits after each token, from an empty state, as fp32 [tokens, vocabulary].
  Tensor logits(std::span<const int32_t> tokens, const ProgressCallback& progress = {}) const;

 private:
  friend class Generation;
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// Loads a language model and continues a prompt.
GenerateReport generate(const std::string& model, std::string_view prompt,
                        const GenerateOptions& options = {},
                        const LanguageModelOptions& loading = {});

/// What `russet generate --json` prints.
std::string to_json(const GenerateReport& report);

}  // namespace russet
