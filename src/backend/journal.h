#pragma once

#include <cstddef>
#include <vector>

#include "backend/backend.h"
#include "backend/mirrors.h"

namespace russet::backend {

/// What a run has overwritten in its states, so that a failure can put it back. It keeps its memory
/// from run to run, and between checkpoints holds at most about twice each state's size.
class Journal {
 public:
  explicit Journal(Backend& backend) : backend_(backend) {}

  /// Names the copies of the next run's states, which each write and each undoing leave behind.
  void use_mirrors(Mirrors* mirrors) { mirrors_ = mirrors; }
  Mirrors& mirrors() const { return *mirrors_; }

  /// Copies `contents` over `region`, which is a part of `state`, converting them.
  void overwrite(const MutableTensorView& state, const MutableTensorView& region,
                 const TensorView& contents);

  /// Names the present moment, for roll_back().
  size_t checkpoint();
  /// Undoes the writes since a checkpoint, or all of them.
  void roll_back(size_t checkpoint = 0);
  /// Keeps the writes.
  void commit();

 private:
  struct Entry {
    MutableTensorView region;
    size_t offset;
  };
  /// How much has been saved of a state since the last checkpoint.
  struct Tally {
    const void* state;
    int64_t bytes = 0;
    bool is_whole = false;
  };

  Tally& tally_of(const void* state);
  void save(const MutableTensorView& region);

  Backend& backend_;
  Mirrors* mirrors_ = nullptr;
  std::vector<Entry> entries_;
  std::vector<Tally> tallies_;
  std::vector<std::byte> saved_;
  size_t used_ = 0;
};

}  // namespace russet::backend
