#include "optimize/weights/shared_copies.h"

#include <map>

#include "base/digest.h"

namespace russet::optimize {
namespace {

Digest digest_of_weight(const ir::Constant& weight) {
  Hasher hasher;
  hasher.add(static_cast<int64_t>(weight.dtype()));
  for (const int64_t size : weight.shape()) hasher.add(size);
  return hasher.add(weight.tensor().bytes()).digest();
}

}  // namespace

void share_copies_between_functions(ir::Model& model) {
  ir::Program* program = std::get_if<ir::Program>(&model.body);
  if (program == nullptr || program->functions.size() == 1) return;
  // Equal weights within a function belong to different layers, so they pair up in order.
  std::map<std::pair<Digest, int>, ir::Constant> firsts;
  for (ir::Function& function : program->functions) {
    std::map<Digest, int> counts;
    std::map<const void*, ir::Constant> shared;
    for (ir::Value& value : function.values) {
      std::optional<ir::Constant>& weight = value.constant;
      if (!weight || !is_float(weight->dtype()) || weight->shape().rank() < 2) continue;
      if (!shared.contains(weight->identity())) {
        const Digest digest = digest_of_weight(*weight);
        const auto first = firsts.try_emplace({digest, counts[digest]++}, *weight).first;
        shared.emplace(weight->identity(), first->second);
      }
      weight = shared.at(weight->identity());
    }
  }
}

}  // namespace russet::optimize
