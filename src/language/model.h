#pragma once

#include <list>
#include <string>
#include <vector>

#include "language/form.h"
#include "language/layout.h"

namespace russet::language {

/// A language model's files, each read and mapped once.
struct Parts {
  explicit Parts(const std::string& path, const ProgressCallback& progress = {});
  explicit Parts(ir::Model only);

  Layout layout;
  std::vector<ir::Model> models;
};

/// A step on the way from tokens to logits.
struct Stage {
  /// A form, and the positions that it serves.
  struct Use {
    const Form* form;
    int64_t begin = 0;
    int64_t end = kEndless;
  };
  /// The first takes any single position below its end, and gives its result.
  std::vector<Use> uses;
  /// Whether a position's result depends on those before it.
  bool attends = false;
  /// Which of a sequence's sets of states it uses.
  size_t states = 0;

  int64_t width() const { return uses[0].form->width(); }
};

/// A language model that is ready to run, whatever its layout. A Sequence runs it, and several may
/// at once.
class Model {
 public:
  /// `parts` must outlive the model. `watch` and observers are shown the functions of `parts`, but
  /// never a whole state. Throws if the parts make no language model, saying what is unclear.
  Model(const Parts& parts, const runtime::SessionOptions& options,
        const runtime::Watch& watch = {});

  /// The file that messages name.
  const std::string& path() const { return path_; }
  /// The most tokens that a sequence can hold.
  int64_t context() const { return context_; }
  /// The number of logits.
  int64_t vocabulary() const { return stages_.back().width(); }
  /// If not, the whole text runs again for each new token.
  bool has_states() const { return has_states_; }
  bool is_watched() const { return is_watched_; }
  const std::vector<Stage>& stages() const { return stages_; }

 private:
  void add_part(const Parts& parts, size_t index, Standing& standing,
                const runtime::SessionOptions& options, const runtime::Watch& watch);
  void join_stages();
  void find_context(const Layout& layout);

  std::string path_;
  std::list<Form> forms_;
  std::vector<Stage> stages_;
  int64_t context_ = kEndless;
  bool has_states_ = false;
  bool is_watched_;
};

}  // namespace russet::language
