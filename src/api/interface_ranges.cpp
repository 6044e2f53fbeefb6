#include "api/interface_ranges.h"

#include <set>

#include "base/fail.h"
#include "optimize/ranges/encoding.h"

namespace russet::api {

void watch_interface(const ir::Model& model, analysis::CalibrationOptions& pass) {
  pass.watch = [others = pass.watch,
                ends = optimize::float_interface_of(model)](const ir::Function& function) {
    std::set<ir::ValueId> values(ends.begin(), ends.end());
    for (const ir::ValueId id : others(function)) values.insert(id);
    return std::vector(values.begin(), values.end());
  };
}

std::map<std::string, optimize::Int8Encoding> interface_encodings(
    const ir::Model& model, const analysis::Statistics& seen) {
  const ir::Function& function = std::get<ir::Program>(model.body).functions[0];
  const analysis::FunctionStatistics& values = seen.begin()->second;
  std::map<std::string, optimize::Int8Encoding> encodings;
  for (const ir::ValueId id : optimize::float_interface_of(model)) {
    const auto found = values.find(id);
    if (found == values.end() || found->second.has_infinity) {
      fail(ErrorCode::bad_data, "'{}' has no finite range, so it cannot become int8",
           function[id].name);
    }
    const optimize::Encoding encoding =
        optimize::choose_encoding(found->second.range, DType::int8, false, function[id].type.dtype);
    encodings[function[id].name] = {encoding.scale, static_cast<int8_t>(encoding.zero_point)};
  }
  return encodings;
}

}  // namespace russet::api
