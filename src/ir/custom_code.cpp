#include "ir/custom_code.h"

#include "base/fail.h"

namespace russet::ir {

std::vector<Feature> CustomCode::call(std::vector<Feature> inputs, size_t outputs) const {
  CustomCall whole = stored;
  whole.inputs = std::move(inputs);
  std::vector<Feature> results = function(whole);
  require_argument(results.size() == outputs, "the function for '{}' returned {} values, not {}",
                   name, results.size(), outputs);
  return results;
}

}  // namespace russet::ir
