#include "runtime/suppression_stage.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/convert.h"
#include "base/fail.h"
#include "ops/suppression.h"

namespace russet::runtime {
namespace {

/// The input as [boxes, columns]. Detectors often leave a batch of one in front.
Tensor matrix_input(const Features& inputs, const std::string& name) {
  const auto found = inputs.find(name);
  const Tensor* tensor = found == inputs.end() ? nullptr : std::get_if<Tensor>(&found->second);
  if (tensor == nullptr) fail(ErrorCode::bad_data, "suppression needs the array '{}'", name);
  if (!is_float(tensor->dtype())) {
    fail(ErrorCode::bad_data, "'{}' must hold floats, not {}", name, tensor->dtype());
  }
  Shape shape = tensor->shape();
  while (shape.rank() > 2 && shape[0] == 1) shape.erase(0);
  if (shape.rank() != 2 || shape[1] == 0) {
    fail(ErrorCode::bad_data, "'{}' must have one row for each box, but its shape is {}", name,
         tensor->shape());
  }
  return tensor->reshaped(shape);
}

float threshold(const Features& inputs, const std::string& name, double fallback) {
  const auto found = inputs.find(name);
  if (found == inputs.end()) return static_cast<float>(fallback);
  double value = std::numeric_limits<double>::quiet_NaN();
  const Feature* feature = &found->second;
  if (const auto* real = std::get_if<double>(feature)) value = *real;
  if (const auto* integer = std::get_if<int64_t>(feature)) value = static_cast<double>(*integer);
  if (const auto* array = std::get_if<Tensor>(feature); array != nullptr && array->count() == 1) {
    value = array->as(DType::fp64).values<double>()[0];
  }
  if (std::isnan(value)) fail(ErrorCode::bad_data, "'{}' must be one number", name);
  return static_cast<float>(value);
}

const FeatureDescription& output_named(const Interface& interface, const std::string& name) {
  for (const FeatureDescription& output : interface.outputs) {
    if (output.name == name) return output;
  }
  fail(ErrorCode::bad_model, "the suppression stage does not declare its output '{}'", name);
}

/// The allowed number of rows that is nearest to `wanted`, and not below it if that is possible.
int64_t fit_rows(const FeatureDescription& output, int64_t wanted) {
  if (output.size_ranges.size() >= 2) {
    const SizeRange range = output.size_ranges.end()[-2];
    const int64_t rows = std::max(wanted, range.min);
    return range.max == SizeRange::kUnbounded ? rows : std::min(rows, range.max);
  }
  std::vector<int64_t> allowed;
  for (const Shape& shape :
       output.enumerated_shapes.empty() ? std::vector{output.shape} : output.enumerated_shapes) {
    if (shape.rank() >= 2) allowed.push_back(shape[shape.rank() - 2]);
  }
  if (allowed.empty()) return wanted;
  std::sort(allowed.begin(), allowed.end());
  return *std::lower_bound(allowed.begin(), allowed.end() - 1, wanted);
}

Tensor take_rows(const Tensor& matrix, std::span<const ops::RankedBox> kept, int64_t rows,
                 DType dtype) {
  const int64_t columns = matrix.shape()[1];
  const int64_t row_bytes = byte_size(matrix.dtype(), columns);
  Tensor result(matrix.dtype(), {rows, columns});
  for (int64_t row = 0; row < std::min<int64_t>(rows, std::ssize(kept)); ++row) {
    std::copy_n(matrix.bytes().data() + kept[row].index * row_bytes, row_bytes,
                result.mutable_bytes().data() + row * row_bytes);
  }
  return result.as(dtype);
}

}  // namespace

Features suppress(const ir::NonMaximumSuppression& stage, const Interface& interface,
                  const Features& inputs) {
  const FeatureDescription& confidence_output = output_named(interface, stage.confidence_output);
  const FeatureDescription& coordinates_output = output_named(interface, stage.coordinates_output);
  const Tensor confidence = matrix_input(inputs, stage.confidence_input);
  const Tensor coordinates = matrix_input(inputs, stage.coordinates_input);
  const int64_t count = confidence.shape()[0];
  if (coordinates.shape() != Shape{count, 4}) {
    fail(ErrorCode::bad_data, "'{}' must have the shape [{}, 4] to match '{}', not {}",
         stage.coordinates_input, count, stage.confidence_input, coordinates.shape());
  }

  const Tensor scores = confidence.as(DType::fp32);
  const Tensor boxes = coordinates.as(DType::fp32);
  std::vector<ops::RankedBox> scratch(count);
  const std::span<const ops::RankedBox> kept = ops::suppress_overlaps(
      {boxes.values<float>().data(), scores.values<float>().data(), count, scores.shape()[1]},
      {.iou_threshold = threshold(inputs, stage.iou_threshold_input, stage.iou_threshold),
       .score_threshold =
           threshold(inputs, stage.confidence_threshold_input, stage.confidence_threshold),
       .per_class = stage.per_class,
       .max_boxes = count},
      scratch.data());

  // Either output may carry the limits for both.
  const int64_t rows = fit_rows(coordinates_output, fit_rows(confidence_output, std::ssize(kept)));
  require(fit_rows(confidence_output, rows) == rows,
          "'{}' and '{}' declare different numbers of boxes", stage.confidence_output,
          stage.coordinates_output);
  return {{stage.confidence_output, take_rows(confidence, kept, rows, confidence_output.dtype)},
          {stage.coordinates_output, take_rows(coordinates, kept, rows, coordinates_output.dtype)}};
}

}  // namespace russet::runtime
