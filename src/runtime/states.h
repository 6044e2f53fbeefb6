#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "backend/mirrors.h"
#include "russet/tensor.h"

namespace russet::runtime {

/// The contents of each state, by name, in its backend::state_dtype(), and their copies on devices.
class States {
 public:
  using Tensors = std::map<std::string, Tensor, std::less<>>;

  const Tensors& tensors() const { return tensors_; }
  /// For changes between runs.
  Tensors& edit() {
    mirrors_.clear();
    return tensors_;
  }
  void fill_with_zeros() {
    backend::outdate(mirrors_);
    for (auto& [name, contents] : tensors_)
      std::ranges::fill(contents.mutable_bytes(), std::byte{0});
  }

  backend::Mirrors& mirrors() { return mirrors_; }

 private:
  Tensors tensors_;
  backend::Mirrors mirrors_;
};

}  // namespace russet::runtime
