#pragma once

#include "base/window.h"
#include "gpu/schedule.h"

namespace russet::gpu {

/// Describes how a window slides over `x`, which is [batch, channels, ...]. The step's rows become
/// the result's pixels. A transposed window reads its outputs, and makes its inputs.
inline void describe_window(const Window& window, bool is_transposed, const View& x,
                            Parameters& parameters) {
  parameters.inners[kX].strides[0] = static_cast<int>(x.strides[1]);
  parameters.rows = parameters.taps = 1;
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& axis = window[i];
    const Slide slide{static_cast<int>(is_transposed ? axis.output : axis.input),
                      static_cast<int>(is_transposed ? axis.input : axis.output),
                      static_cast<int>(axis.kernel),
                      static_cast<int>(axis.stride),
                      static_cast<int>(axis.dilation),
                      static_cast<int>(axis.pad_before)};
    parameters.window[i] = slide;
    parameters.rows *= slide.outputs;
    parameters.taps *= slide.kernel;
    const int own = x.shape.rank() - 3 + i;
    parameters.inners[kX].strides[1 + i] = own >= 2 ? static_cast<int>(x.strides[own]) : 0;
  }
}

}  // namespace russet::gpu
