#include "report/json.h"
#include "russet/internal/reports.h"

namespace russet {
namespace {

Json nested_list(const Shape& shape, std::span<const double>& values, bool are_whole) {
  if (shape.rank() == 0) {
    const double value = values.front();
    values = values.subspan(1);
    return are_whole ? Json(static_cast<int64_t>(value)) : Json(value);
  }
  Json list = Json::array();
  for (int64_t i = 0; i < shape[0]; ++i)
    list.push_back(nested_list(shape.slice(1), values, are_whole));
  return list;
}

struct FeatureJson {
  Json operator()(const Tensor& tensor) const {
    const Tensor wide = tensor.as(DType::fp64);
    std::span<const double> values = wide.values<double>();
    return nested_list(tensor.shape(), values, !is_float(tensor.dtype()));
  }
  Json operator()(const Image& image) const { return (*this)(image.pixels); }
  Json operator()(const Scores& scores) const {
    if (is_sequence(scores))
      return std::visit([](const auto& items) { return Json(items); }, scores.labels);
    // Adding by key would search the keys so far.
    Json::object_t object;
    for (size_t i = 0; i < scores.values.size(); ++i) {
      const auto* names = std::get_if<0>(&scores.labels);
      object.push_back(
          {names != nullptr ? (*names)[i] : std::to_string(std::get<1>(scores.labels)[i]),
           scores.values[i]});
    }
    return object;
  }
  Json operator()(const auto& scalar) const { return scalar; }
};

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

std::string to_json(const SampleResult& result) {
  Json json = {{"sample", result.sample}, {"outputs", Json::object()}, {"found", Json::array()}};
  for (const auto& [name, output] : result.outputs)
    json["outputs"][name] = std::visit(FeatureJson(), output);
  for (const auto& [label, score, box] : result.found) {
    json["found"].push_back({{"label", label}, {"score", score}, {"box", or_null(box)}});
  }
  return one_line(json);
}

std::string json_before_results(const RunReport& report) {
  std::string text = one_line({{"version", kJsonVersion},
                               {"samples", report.samples},
                               {"seconds", report.seconds},
                               {"recognised", or_null(report.recognised)},
                               {"warning", or_null(report.warning)}});
  text.pop_back();
  return text + R"(,"results":[)";
}

}  // namespace russet
