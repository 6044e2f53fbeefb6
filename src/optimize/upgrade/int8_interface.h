#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/model.h"

// Inputs and outputs of int8, which iOS26 allows. Each stands for (code - zero point) * scale, and
// the model's metadata has both, as "russet.scale.NAME" and "russet.zero_point.NAME".

namespace russet::optimize {

struct Int8Encoding {
  float scale = 1;
  int8_t zero_point = 0;
};

/// The inputs and outputs that can become int8: required arrays of floats. Throws unless the model
/// is one function, with at least one of them.
std::vector<ir::ValueId> float_interface_of(const ir::Model& model);

/// Makes these features int8. An input that goes straight into a `quantize` takes that op's place,
/// and its encoding.
void make_interface_int8(ir::Model& model, const std::map<std::string, Int8Encoding>& encodings);

/// Has each int8 feature with a stated encoding take or give fp32, where that of `like` is a float,
/// so that the two can be compared.
void restore_float_interface(ir::Model& model, const Description& like);

}  // namespace russet::optimize
