#include "support/outputs.h"

#include <fmt/ranges.h>

#include "base/fail.h"

namespace russet::test {
namespace {

struct Spell {
  std::string operator()(const Tensor& tensor) const {
    const std::string_view bytes(reinterpret_cast<const char*>(tensor.bytes().data()),
                                 tensor.bytes().size());
    return fmt::format("{} {} {}", tensor.dtype(), tensor.shape(), bytes);
  }
  std::string operator()(const Image& image) const { return (*this)(image.pixels); }
  std::string operator()(const Scores& scores) const {
    const auto spell = [&](const auto& labels) {
      return fmt::format("{} {}", fmt::join(labels, ","), fmt::join(scores.values, ","));
    };
    return std::visit(spell, scores.labels);
  }
  std::string operator()(const auto& scalar) const { return fmt::format("{}", scalar); }
};

}  // namespace

std::string bits_of(const Features& features) {
  std::string bits;
  for (const auto& [name, feature] : features) {
    bits += fmt::format("{}: {}\n", name, std::visit(Spell(), feature));
  }
  return bits;
}

}  // namespace russet::test
