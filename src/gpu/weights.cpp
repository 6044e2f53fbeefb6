#include "gpu/weights.h"

#include "base/convert.h"

namespace russet::gpu {
namespace {

/// Whether the blocks differ only along the first `axes` axes.
bool varies_within(const Shape& blocks, int axes) {
  return blocks.slice(std::min(axes, blocks.rank())).count() == 1;
}

bool suits_shaders(const kernels::CodedWeight& weight) {
  const bool has_tables = !weight.palette || (weight.palette->vector_size == 1 &&
                                              varies_within(weight.palette->blocks, 1));
  return weight.shape.rank() >= 2 && is_integer(weight.codes.dtype()) &&
         bit_width(weight.codes.dtype()) <= 8 && is_float(weight.dtype) && has_tables &&
         (!weight.scaling || varies_within(weight.scaling->blocks, 2));
}

Weight upload_codes(const kernels::CodedWeight& weight, ConstantStore& store) {
  const auto rows = static_cast<int>(weight.shape[0]);
  const DType codes = weight.codes.dtype();
  Coding coding{
      .bits = bit_width(codes),
      .is_signed = !weight.palette && (codes == DType::int4 || codes == DType::int8) ? 1 : 0,
      .rounds_to_half = weight.dtype == DType::fp16 ? 1 : 0,
      .row_length = static_cast<int>(weight.shape.slice(1).count()),
      .scales = -1};
  std::vector<float> numbers;
  if (weight.palette) {
    const kernels::CodedWeight& tables = *weight.palette->tables;
    numbers.resize(tables.shape.count());
    kernels::decode(tables, 0, std::ssize(numbers), numbers.data());
    coding.table_size = static_cast<int>(std::ssize(numbers) / weight.palette->blocks.count());
    coding.rows_per_table = static_cast<int>(rows / weight.palette->blocks.count());
  }
  if (weight.scaling) {
    const Shape& blocks = weight.scaling->blocks;
    const Tensor scales = weight.scaling->scales.as(DType::fp32);
    const Tensor offsets =
        weight.scaling->offsets.value_or(Tensor(DType::fp32, {1})).as(DType::fp32);
    const bool has_half_offsets =
        weight.scaling->offsets && weight.scaling->offsets->dtype() == DType::fp16;
    coding.rounds_shifted = has_half_offsets ? coding.rounds_to_half : 0;
    coding.scales = static_cast<int>(numbers.size());
    coding.rows_per_scale = static_cast<int>(rows / blocks[0]);
    coding.columns_per_scale = static_cast<int>(coding.row_length / blocks[1]);
    for (int64_t block = 0; block < blocks.count(); ++block) {
      numbers.push_back(scales.values<float>()[block % scales.count()]);
      numbers.push_back(offsets.values<float>()[block % offsets.count()]);
    }
  }
  return {store.put(weight.codes.bytes()), kCodes, store.put(std::as_bytes(std::span(numbers))),
          coding};
}

}  // namespace

Weight upload(const Tensor& tensor, ConstantStore& store) {
  if (tensor.dtype() == DType::fp16) return {store.put(tensor.bytes()), kHalves};
  return {store.put(tensor.as(is_float(tensor.dtype()) ? DType::fp32 : DType::int32).bytes())};
}

std::optional<kernels::CodedWeight> Weights::codes_of(const ops::Scope& scope,
                                                      ir::ValueId id) const {
  std::optional<kernels::CodedWeight> coded = cpu::coded_weight_of(scope, uses_, id);
  const bool suits =
      coded && suits_shaders(*coded) &&
      coded->shape.count() <= most_elements(device_, bit_width(coded->codes.dtype())) &&
      (!coded->scaling || coded->scaling->blocks.count() <= most_elements(device_, 64) / 2);
  return suits ? coded : std::nullopt;
}

const std::vector<std::pair<int64_t, Weight>>& Weights::bands_of(const ops::Scope& scope,
                                                                 ir::ValueId id) {
  if (const auto found = bands_.find(id); found != bands_.end()) return found->second;
  const Shape shape = scope.shape(id);
  const bool is_half = scope.type(id).dtype == DType::fp16;
  const int64_t most = most_elements(device_, is_half && scope.function()[id].constant ? 16 : 32);
  std::vector<std::pair<int64_t, Weight>> bands;
  if (shape.count() > most && !codes_of(scope, id)) {
    const Tensor whole = scope.value(id);
    for (int64_t first = 0; first < shape[0]; first += bands.back().first) {
      const int64_t rows = std::min(most / shape[1], shape[0] - first);
      const std::byte* start = whole.bytes().data() + byte_size(whole.dtype(), first * shape[1]);
      bands.emplace_back(rows,
                         upload(Tensor(whole.dtype(), {rows, shape[1]}, start, nullptr), store_));
    }
  }
  return bands_[id] = std::move(bands);
}

const Weight& Weights::of(const ops::Scope& scope, ir::ValueId id, bool as_stored) {
  const std::optional<kernels::CodedWeight> coded = as_stored ? codes_of(scope, id) : std::nullopt;
  const std::pair key(id, coded.has_value());
  if (const auto found = uploaded_.find(key); found != uploaded_.end()) return found->second;
  return uploaded_
      .emplace(key, coded ? upload_codes(*coded, store_) : upload(scope.value(id), store_))
      .first->second;
}

}  // namespace russet::gpu
