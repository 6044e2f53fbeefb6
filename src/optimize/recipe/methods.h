#pragma once

#include "russet/quantize.h"

namespace russet::optimize {

/// The choices of method that hold for a whole model.
struct Methods {
  Methods() = default;
  explicit Methods(const QuantizeOptions& options)
      : Methods(options, options.method == RangeMethod::automatic) {}

  /// Never automatic.
  RangeMethod ranges = RangeMethod::minmax;
  double percentile = 100;
  /// The error of a range is measured in the results of the layers that read the value.
  bool weigh_channels = false;
  /// Ops whose IntegerForm is `product` are quantized too.
  bool all_products = false;
  /// Every layer's result is quantized, with care for those that only float ops read.
  bool closes_layers = false;
  /// Bias correction takes in layers over tokens, whose means may be those of the padding.
  bool correct_token_layers = false;

 private:
  Methods(const QuantizeOptions& options, bool is_automatic)
      : ranges(is_automatic ? RangeMethod::mse : options.method),
        percentile(options.percentile),
        weigh_channels(is_automatic),
        all_products(options.all_products),
        closes_layers(is_automatic),
        correct_token_layers(options.correct_bias == true) {}
};

}  // namespace russet::optimize
