#include "optimize/rounding/gptq.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "cpu/kernels/unpack.h"
#include "optimize/rounding/cholesky.h"

namespace russet::optimize {

Tensor round_with_gptq(const Tensor& matrix, const std::vector<Encoding>& encodings, DType real,
                       const Hessian& hessian, ThreadPool& pool) {
  constexpr int64_t kOutputs = Cholesky::kOutputs;
  const Cholesky factor(hessian, {.shared = 0.01}, pool);
  const int64_t outputs = matrix.shape()[0];
  const int64_t taps = matrix.shape()[2];
  const int64_t row_length = matrix.count() / outputs;
  const int64_t per_encoding = matrix.count() / std::ssize(encodings);
  Tensor codes(DType::uint8, matrix.shape());
  uint8_t* out = codes.mutable_values<uint8_t>().data();

  pool.run(ceil_div(outputs, kOutputs), [&](int64_t task, int /*worker*/) {
    const int64_t count = std::min(kOutputs, outputs - task * kOutputs);
    const int64_t first = task * kOutputs * row_length;
    std::vector<float> values(count * row_length);
    kernels::widen(matrix, first, count * row_length, values.data());
    for (int64_t tap = 0; tap < taps; ++tap) {
      std::vector<float> tile(hessian.size() * count);
      factor.round_backwards(
          {tile.data(), count}, count, pool, [&](int64_t k, int64_t output, float shift) {
            const int64_t index = output * row_length + factor.order()[k] * taps + tap;
            const Encoding& encoding = encodings[(first + index) / per_encoding];
            const Steps steps = steps_of(encoding, real);
            const float wanted = std::rint((values[index] + shift) / encoding.scale);
            const float step = std::min(steps.highest, std::max(steps.lowest, wanted));
            out[first + index] =
                static_cast<uint8_t>(static_cast<int32_t>(step) + encoding.zero_point);
            return values[index] - step * encoding.scale;
          });
    }
  });
  return codes;
}

}  // namespace russet::optimize
