#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/fork_safe_mutex.h"

namespace russet::runtime {

/// Lends an object to each run, so there are as many as there have been runs at once.
template <typename T>
class Lender {
 public:
  struct GiveBack {
    Lender* lender;
    void operator()(T* object) const {
      const std::lock_guard lock(lender->mutex_);
      lender->idle_.push_back(object);
    }
  };
  using Loan = std::unique_ptr<T, GiveBack>;

  /// The arguments are for T's constructor, if none is idle.
  template <typename... Arguments>
  Loan borrow(Arguments&&... arguments) {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) {
      auto object = std::make_unique<T>(std::forward<Arguments>(arguments)...);
      idle_.reserve(all_.size() + 1);  // So that giving back cannot fail.
      idle_.push_back(all_.emplace_back(std::move(object)).get());
    }
    Loan loan(idle_.back(), {this});
    idle_.pop_back();
    return loan;
  }

 private:
  ForkSafeMutex mutex_;
  std::vector<std::unique_ptr<T>> all_;
  std::vector<T*> idle_;
};

}  // namespace russet::runtime
