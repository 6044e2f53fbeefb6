#include "language/generator.h"

#include <algorithm>

#include "base/fail.h"

namespace russet::language {

Generator::Generator(const Model& model, std::span<const int32_t> prompt,
                     std::vector<int32_t> end_tokens, const GenerateOptions& options)
    : model_(model),
      end_tokens_(std::move(end_tokens)),
      max_tokens_(options.max_tokens.value_or(kEndless)),
      sampler_(options),
      sequence_(model) {
  require_argument(max_tokens_ >= 0, "the most tokens must be 0 or more, not {}", max_tokens_);
  if (prompt.empty()) fail(ErrorCode::bad_data, "the prompt is empty");
  if (std::ssize(prompt) > model.context()) {
    throw Error(
        ErrorCode::bad_data,
        fmt::format("the prompt has {} tokens, which is longer than the model's context of {}",
                    prompt.size(), model.context()),
        {.file = model.path()});
  }
  sequence_.append(prompt, 1);
  if (options.ignore_end) end_tokens_.clear();
  if (sequence_.length() == model.context()) stop_ = Stop::context;
  if (max_tokens_ == 0) stop_ = Stop::max_tokens;
}

int32_t Generator::next(const runtime::RunContext& context) {
  const std::span<const float> logits = sequence_.next_logits(context);
  if (!are_sound(logits)) refuse_logits(model_, fmt::format("after {} tokens", sequence_.length()));
  const int32_t token = sampler_.choose(logits);
  sequence_.append({&token, 1}, 1);
  if (sequence_.length() == model_.context()) stop_ = Stop::context;
  if (++count_ == max_tokens_) stop_ = Stop::max_tokens;
  if (std::count(end_tokens_.begin(), end_tokens_.end(), token) > 0) stop_ = Stop::end_token;
  return token;
}

void refuse_logits(const Model& model, std::string_view where) {
  throw Error(ErrorCode::bad_model,
              fmt::format("the logits are NaN or infinite {}; `russet check --text` names the op "
                          "that overflows",
                          where),
              {.file = model.path()});
}

}  // namespace russet::language
