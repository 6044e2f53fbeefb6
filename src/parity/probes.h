#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ir/model.h"
#include "russet/samples.h"

namespace russet::parity {

/// A tiny model whose output shows how Core ML settles a point that Apple's documents leave open.
struct Probe {
  std::string_view name;
  std::string_view question;
  DType dtype;
  Shape shape;
  std::vector<double> input;
  /// MIL that makes `y` from `x`, with every parameter spelled out.
  std::string_view body;

  ir::Model model() const;
  Sample sample() const;
};

std::span<const Probe> all_probes();

}  // namespace russet::parity
