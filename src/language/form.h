#pragma once

#include <memory>
#include <span>
#include <vector>

#include "language/roles.h"
#include "language/sizes.h"
#include "runtime/session.h"

namespace russet::language {

/// A function of one of a language model's parts, or a piece of one.
struct Piece {
  const ir::Model* part = nullptr;
  /// Null for a pipeline.
  const ir::Function* function = nullptr;
  /// As Interface::function has it.
  std::string name;
  /// If set, it runs in place of `part`. Its one function has the value ids of `function`.
  std::unique_ptr<ir::Model> edited;
  NamedRoles inputs;
  /// Their rows lie side by side.
  std::vector<std::string> outputs;
  /// Whether it has been proved to work position by position.
  bool is_head = false;
};

/// The memory that runs use for their inputs. It only grows.
struct Scratch {
  std::vector<std::vector<int32_t>> integers;
  std::vector<std::vector<float>> floats;
  std::vector<InputBuffer> inputs;
  std::vector<OutputBuffer> outputs;
};

/// Consecutive positions of a text: their tokens, or a row of hidden states for each.
struct Rows {
  int64_t position = 0;
  int64_t count = 0;
  const int32_t* tokens = nullptr;
  const float* hidden = nullptr;
};

/// One way to run a stage, such as a chunk's `prefill`. It makes the inputs from their roles.
class Form {
 public:
  /// Of which positions it gives the results.
  enum class Gives { all, last, none };

  Form(Piece piece, int64_t sliding_window, runtime::SessionOptions options,
       const runtime::Watch& watch);

  const runtime::Session& session() const { return session_; }
  const std::string& path() const { return piece_.part->path; }
  /// What the session runs. Throws if that is a pipeline.
  const ir::Function& function() const;
  const std::vector<std::string>& outputs() const { return piece_.outputs; }
  bool is_head() const { return piece_.is_head; }
  bool has_states() const { return !session_.interface().states.empty(); }
  /// How many positions one run may take.
  const Sizes& lengths() const { return lengths_; }
  /// The most keys that its masks can cover.
  int64_t most_keys() const { return most_keys_; }
  /// Whether its states are caches in which a later run overwrites what padding wrote.
  bool overwrites_padding() const { return overwrites_padding_; }
  Gives gives() const { return gives_; }
  /// The elements in a row of its input, which is 0 for tokens, and of its result.
  int64_t input_width() const { return input_width_; }
  int64_t width() const { return width_; }

  /// Fills `scratch.inputs` for `rows`, padded to `length`. The first is the tokens or hidden
  /// states.
  void make_inputs(const Rows& rows, int64_t length, Scratch& scratch) const;
  /// Runs `rows`, padded to `length`. `result` is null, or has room for what that length gives.
  void run(const Rows& rows, int64_t length, float* result, Scratch& scratch,
           runtime::RunContext context) const;

 private:
  struct Input {
    Role role;
    const FeatureDescription* description;
    /// Of a mask.
    Sizes keys;
    bool has_one_row = false;
  };
  struct Output {
    /// For one position.
    Shape shape;
    int width_axis = 0;
    /// -1 if there is none.
    int row_axis = -1;
  };

  void add_input(const NamedRole& named);
  void add_output(const std::string& name);
  void check_cache();
  TensorView make_input(const Input& input, const Rows& rows, int64_t length,
                        std::vector<int32_t>& integers, std::vector<float>& floats) const;
  void fill_causal_mask(const Input& input, int64_t first, int64_t count, int64_t keys,
                        std::vector<float>& mask) const;

  Piece piece_;
  int64_t sliding_window_;
  runtime::Session session_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  Sizes lengths_;
  int64_t most_keys_ = kEndless;
  bool overwrites_padding_ = false;
  Gives gives_ = Gives::none;
  int64_t input_width_ = 0;
  int64_t width_ = 0;
};

}  // namespace russet::language
