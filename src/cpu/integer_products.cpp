#include "cpu/integer_products.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "cpu/epilogues.h"
#include "cpu/stored_weights.h"
#include "cpu/windows.h"

namespace russet::cpu {
namespace {

using kernels::CodedWeight;

/// With more terms, a sum of uint8 times int8 might not fit in 32 bits.
constexpr int64_t kMaxTerms = int64_t{1} << 16;

bool suits_integers(const CodedWeight& weight) {
  if (weight.palette || !weight.scaling) return false;
  const kernels::Scaling& scaling = *weight.scaling;
  const auto is_zero = [](std::byte byte) { return byte == std::byte{0}; };
  const auto offsets = scaling.offsets ? scaling.offsets->bytes() : std::span<const std::byte>();
  return weight.codes.dtype() == DType::int8 && scaling.blocks.slice(1).count() == 1 &&
         weight.shape.slice(1).count() <= kMaxTerms &&
         std::all_of(offsets.begin(), offsets.end(), is_zero);
}

/// The codes as [filters, channels / run, taps, run], with zeros after the last channel.
Tensor in_runs_of(int64_t run, const CodedWeight& weight) {
  const int64_t channels = weight.shape[1];
  const int64_t taps = weight.shape.slice(2).count();
  if (taps == 1 && channels % run == 0) return weight.codes;
  Tensor arranged(DType::int8, {weight.shape[0], ceil_div(channels, run), taps, run});
  const int8_t* from = weight.codes.values<int8_t>().data();
  int8_t* to = arranged.mutable_values<int8_t>().data();
  for (int64_t filter = 0; filter < weight.shape[0]; ++filter) {
    for (int64_t first = 0; first < channels; first += run, to += taps * run) {
      for (int64_t c = 0; c < std::min(run, channels - first); ++c) {
        for (int64_t tap = 0; tap < taps; ++tap) to[tap * run + c] = *from++;
      }
    }
  }
  return arranged;
}

/// The greatest magnitude that a filter can give on unsigned codes.
int64_t greatest_sum(const CodedWeight& weight) {
  const std::span<const int8_t> codes = weight.codes.values<int8_t>();
  const size_t terms = weight.shape.slice(1).count();
  int32_t greatest = 0;
  for (size_t first = 0; first < codes.size(); first += terms) {
    int32_t sum = 0;
    int32_t positive = 0;
    for (const int8_t code : codes.subspan(first, terms)) {
      sum += code;
      positive += std::max<int32_t>(code, 0);
    }
    greatest = std::max({greatest, positive, positive - sum});
  }
  return int64_t{greatest} * UINT8_MAX;
}

bool suits_winograd(const kernels::Sliding& sliding, const CodedWeight& weight) {
  constexpr int64_t kGreatestTerm = int64_t{UINT8_MAX} * -INT8_MIN;
  return kernels::suits_winograd(sliding, weight.shape[0]) &&
         (weight.shape.slice(1).count() * kGreatestTerm <= kernels::kMaxWinogradSum ||
          greatest_sum(weight) <= kernels::kMaxWinogradSum);
}

/// The window as it slides over staged inputs, which hold its padding.
kernels::Sliding over_staged(kernels::Sliding sliding, int64_t words) {
  sliding.channels = words;
  for (WindowAxis& axis : sliding.window) {
    axis.input = kernels::padded_size(axis);
    axis.pad_before = axis.pad_after = 0;
  }
  return sliding;
}

/// What takes the input's zero point out of each filter's sums.
Tensor corrections(const CodedWeight& weight, int32_t zero_point) {
  Tensor result(DType::int32, {weight.shape[0]});
  const int64_t terms = weight.shape.slice(1).count();
  const int8_t* filter = weight.codes.values<int8_t>().data();
  if (zero_point == 0) return result;
  for (int32_t& correction : result.mutable_values<int32_t>()) {
    correction = -zero_point * std::accumulate(filter, filter + terms, 0);
    filter += terms;
  }
  return result;
}

/// The words that a product reads: `codes` themselves, if they are as stage_codes() would leave
/// them.
In<void> staged_inputs(const Encoded& codes, const Layout& layout, const kernels::Sliding& sliding,
                       kernels::Arithmetic arithmetic, const Shape& staged_shape, Lowering& plan) {
  const int64_t bytes = checked_mul(staged_shape.count(), sizeof(Word));
  if (codes.encoding.dtype == kernels::staged_dtype(arithmetic) &&
      arithmetic == kernels::Arithmetic::quads &&
      bytes == plan.scope().shape(codes.value).count()) {
    return {codes.encoding.dtype == DType::int8 ? plan.read<int8_t>(codes.value, layout).id
                                                : plan.read<uint8_t>(codes.value, layout).id};
  }
  const PlannedSource source(plan, codes.value, layout, codes.encoding);
  const Out<Word> staged = plan.scratch<Word>(staged_shape.count());
  plan.emit([=, words = staged_shape[1]](const Frame& frame) {
    kernels::stage_codes(sliding, source.in(frame), arithmetic, words, frame[staged], frame.pool);
  });
  return {staged.id};
}

}  // namespace

Tensor IntegerLayer::sum_scales() const {
  const Tensor given = weight.scaling->scales.as(DType::fp32);
  const int64_t filters_in_block = weight.shape[0] / weight.scaling->blocks[0];
  const std::span<const float> by_block = given.values<float>();
  Tensor result(DType::fp32, {weight.shape[0]});
  int64_t filter = 0;
  for (float& scale : result.mutable_values<float>()) {
    scale = by_block[filter++ / filters_in_block] * codes.encoding.scale;
  }
  return result;
}

std::optional<IntegerLayer> integer_layer(const ops::Call& call, const Lowering& plan) {
  const Encoded codes = origin_of(plan, call.input("x"));
  if (!codes.encoding.is_quantized() || !plan.is_fusable(call.input("weight"))) return {};
  const std::optional<CodedWeight> weight = stored_weight(plan, call.input("weight"));
  if (!weight || weight->shape != call.shape("weight") || !suits_integers(*weight)) return {};
  return {{codes, *weight}};
}

bool emit_integer_product(const ops::Call& call, const kernels::Sliding& sliding, int64_t groups,
                          const Layout& layout, Lowering& plan) {
  const std::optional<IntegerLayer> layer = integer_layer(call, plan);
  if (!layer) return false;
  const Encoded& codes = layer->codes;
  const CodedWeight& weight = layer->weight;
  const ir::ValueId weight_id = call.input("weight");
  const kernels::Arithmetic arithmetic = kernels::integer_arithmetic();
  const int64_t per_word = kernels::elements_per_word(arithmetic);
  if (groups > 1 && weight.shape[1] % 4 != 0) return false;  // Each must start on a word.

  const int64_t words = ceil_div(weight.shape[1], per_word);
  const int64_t filters = weight.shape[0] / groups;
  Shape shape = padded_shape(sliding);
  shape[1] = groups * words;
  const Shape strides = Layout::channels_last(shape.rank()).strides(shape);
  const In<void> inputs = staged_inputs(codes, layout, sliding, arithmetic, shape, plan);
  Shape depth_shape = along_axes(sliding.window, &WindowAxis::kernel);
  Shape depth_strides = tap_strides(sliding.window, strides);
  depth_shape.push_back(words);
  depth_strides.push_back(1);
  const PlannedOffsets rows = window_starts(plan, sliding, strides);
  const PlannedOffsets depth(plan, depth_shape, depth_strides);

  const int32_t zero_point =
      kernels::staged_zero_point(codes.encoding, kernels::staged_dtype(arithmetic));
  // Four bytes at a time are faster still.
  const bool is_winograd =
      arithmetic == kernels::Arithmetic::pairs && groups == 1 && suits_winograd(sliding, weight);
  const int64_t run = is_winograd ? per_word : words * per_word;
  const bool in_panels = arithmetic == kernels::Arithmetic::pairs && groups == 1 &&
                         kernels::repays_panels(image_pixels(sliding));
  const std::string form = fmt::format("in runs of {}{}", run, in_panels ? ", in panels" : "");
  const auto weights = plan.prepare<int8_t>({weight_id}, form, [&] {
    const Tensor runs = in_runs_of(run, weight);
    return in_panels ? kernels::arrange_in_panels(runs, arithmetic) : runs;
  });
  const kernels::Sliding staged = over_staged(sliding, words);
  const auto scratch =
      plan.scratch<float>(is_winograd ? kernels::winograd_scratch(staged, plan.threads()) : 0);
  const auto starts = plan.prepare<int32_t>({weight_id}, fmt::format("less {}", zero_point),
                                            [&] { return corrections(weight, zero_point); });
  const auto scales = plan.hold<float>(layer->sum_scales());
  const PlannedEpilogue epilogue(plan, call, layout, groups * filters);

  const kernels::Product sizes = {sliding.batch * volume(sliding.window, &WindowAxis::output),
                                  depth_shape.count(), filters, arithmetic};
  plan.emit(
      [=](const Frame& frame) {
        const auto product_of = [&](int64_t group) {
          const int64_t stride = in_panels ? kernels::stride_in_panels(sizes.depth, arithmetic)
                                           : sizes.depth * per_word;
          kernels::Product product = sizes;
          product.inputs = {static_cast<const Word*>(frame[inputs]) + group * words, rows.in(frame),
                            depth.in(frame)};
          product.weights = {frame[weights], DType::int8, group * filters * stride,
                             stride,         true,        in_panels};
          product.starts = frame[starts] + group * filters;
          product.epilogue = epilogue.in(frame);
          product.epilogue.has_integers = true;
          product.epilogue.scales = frame[scales];
          product.epilogue.first_column = group * filters;
          return product;
        };
        if (is_winograd) {
          return kernels::convolve_winograd(staged, product_of(0), frame[scratch], frame.pool);
        }
        kernels::multiply(groups, product_of, frame.pool);
      },
      product_flops(sizes.rows, weight.shape.count()));
  return true;
}

}  // namespace russet::cpu
