#include "optimize/weights/footprint.h"

#include <algorithm>
#include <unordered_set>

#include "base/convert.h"
#include "ir/stages.h"
#include "ops/weight_sites.h"

namespace russet::optimize {
namespace {

/// The constants from which a stored value is decoded, less scalars and shapes.
void collect_parts(const ir::Function& function, const ir::UseDef& uses, ir::ValueId value,
                   std::vector<const ir::Constant*>& parts) {
  if (const std::optional<ir::Constant>& constant = function[value].constant) {
    if (constant->shape().rank() > 0 && constant->dtype() != DType::uint32)
      parts.push_back(&*constant);
  } else if (const ir::Operation* op = uses.producer(value); op != nullptr && op->is_constexpr()) {
    ir::for_each_use(*op, [&](ir::ValueId input) { collect_parts(function, uses, input, parts); });
  }
}

}  // namespace

Footprint footprint_of(std::span<const ir::Model> models) {
  Footprint footprint;
  std::unordered_set<const void*> counted;
  const auto add = [&](const std::string& /*label*/, const ir::Function& function) {
    const ir::UseDef uses(function);
    for (const ops::WeightSite& site : ops::find_weight_sites(function, uses)) {
      std::vector<const ir::Constant*> parts;
      collect_parts(function, uses, site.weight, parts);
      int64_t most = 0;
      bool is_new = false;
      for (const ir::Constant* part : parts) {
        const int64_t bytes = byte_size(part->dtype(), part->shape().count());
        const bool is_new_part = counted.insert(part->identity()).second;
        if (is_new_part) footprint.bytes += bytes;
        // Small parts are written in each op that uses them, so the largest stands for the weight.
        if (bytes > most) is_new = is_new_part;
        most = std::max(most, bytes);
      }
      if (is_new) footprint.elements += function[site.weight].type.shape.count();
    }
  };
  for (const ir::Model& model : models) ir::for_each_function(model, add);
  return footprint;
}

}  // namespace russet::optimize
