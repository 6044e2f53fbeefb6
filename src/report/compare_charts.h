#pragma once

#include <span>
#include <string>
#include <string_view>

#include "russet/compare.h"

// The pictures on the page of a comparison, as inline SVG. Their colours are the page's to choose.

namespace russet {

/// Makes text printable, and safe in an element or a quoted attribute.
std::string escape_markup(std::string_view text);

/// The SNR of each layer, accumulated and alone. `worst` are numbered in their order.
std::string depth_chart(const CompareReport& report, std::span<const LayerComparison* const> worst);

/// Counts on a log scale, over the range that B keeps.
std::string histogram_chart(const Distribution& distribution, int width);

}  // namespace russet
