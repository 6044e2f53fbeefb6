#pragma once

#include <atomic>
#include <map>
#include <string>

#include "backend/caching.h"
#include "base/digest.h"
#include "cpu/lower.h"

namespace russet::cpu {

/// Keeps one function's prepared weights in one entry of the cache.
///
/// The key costs a pass over the whole model, and most weights are used in place. So the cache is
/// consulted only once preparing has cost about as much as that pass, and is written only if as
/// much again follows. Cost is counted in elements, so that a model is treated alike every time.
/// One thread may use this at a time, except for is_worth_saving().
class WeightCache final : public WeightStore {
 public:
  /// `constants` must outlive this.
  WeightCache(const ops::Scope& constants, Precision precision, backend::Caching caching);

  Tensor fetch(const std::vector<ir::ValueId>& sources, const std::string& form,
               FunctionRef<Tensor()> make) override;

  bool is_worth_saving() const { return worth_saving_; }
  /// Publishes what has been made so far, once. What later shapes need besides is not kept.
  void save();

  using Tensors = std::map<Digest, Tensor>;

 private:
  enum class Phase { counting, collecting, finished };

  std::string make_key() const;
  void look_up();
  void publish(const Tensors& tensors) const;

  const ops::Scope& constants_;
  const Precision precision_;
  const backend::Caching caching_;
  /// In elements.
  const int64_t cost_of_key_;

  Phase phase_ = Phase::counting;
  /// The elements prepared in this phase.
  int64_t cost_ = 0;
  std::string key_;
  /// Those that were found, or that are being collected.
  Tensors tensors_;
  std::atomic<bool> worth_saving_ = false;
};

}  // namespace russet::cpu
