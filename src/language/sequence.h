#pragma once

#include <span>
#include <vector>

#include "language/model.h"

namespace russet::language {

/// One text on its way through a model: tokens in, logits out. It owns the states. The work is done
/// in blocks as logits are asked for, so memory does not grow with the text, and once warm a step
/// allocates nothing. After a failure it must be reset.
class Sequence {
 public:
  /// `model` must outlive the sequence.
  explicit Sequence(const Model& model);

  /// The number of tokens that have been appended.
  int64_t length() const { return fed_ + std::ssize(pending_) - next_pending_; }

  /// Adds tokens, of which the last `wanted` are to give logits. Those that were wanted before must
  /// have been taken. Throws if a token is not in the vocabulary, or the context is full.
  void append(std::span<const int32_t> tokens, int64_t wanted);

  /// The logits after the next token that was wanted. They last until the next call. The states of
  /// `context` are ignored.
  std::span<const float> next_logits(const runtime::RunContext& context = {});

  /// Starts again, from an empty state.
  void reset();

 private:
  /// One run of a form.
  struct Step {
    const Form* form = nullptr;
    int64_t count = 0;
    /// With padding.
    int64_t length = 0;
  };

  void run_block(const runtime::RunContext& context);
  Rows run_stage(size_t index, const Rows& rows, int64_t skipped, runtime::RunContext context);
  Step choose_step(const Stage& stage, int64_t position, int64_t count, int64_t skipped) const;

  const Model& model_;
  /// The stages that run on whole blocks. One more, if there is one, runs on wanted rows alone.
  size_t trunk_;
  int64_t block_size_;
  std::vector<runtime::States> states_;
  Scratch scratch_;
  /// For each stage.
  std::vector<std::vector<float>> results_;

  /// A model without states keeps every token here.
  std::vector<int32_t> pending_;
  int64_t next_pending_ = 0;
  /// The tokens that the trunk has run, and the position of the first whose logits are wanted.
  int64_t fed_ = 0;
  int64_t first_wanted_ = 0;
  /// Wanted rows that have left the trunk, and the last stage, and are yet to be taken.
  Rows hidden_;
  Rows logits_;
};

}  // namespace russet::language
