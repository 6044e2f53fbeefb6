#include "optimize/search/bit_allocation.h"

#include <algorithm>
#include <tuple>

#include "base/heartbeat.h"

namespace russet::optimize {

// From the smallest offers, it takes the step that saves the most loss a byte for as long as one
// fits. That is the best choice for its size up to the first step that does not.
std::vector<size_t> allocate_bytes(const std::vector<std::vector<Offer>>& offers, int64_t budget) {
  std::vector<size_t> chosen;
  for (const std::vector<Offer>& each : offers) {
    const auto smallest = std::ranges::min_element(
        each, {}, [](const Offer& x) { return std::tie(x.bytes, x.loss); });
    chosen.push_back(smallest - each.begin());
    budget -= smallest->bytes;
  }
  while (true) {
    Heartbeat::beat();
    struct {
      double gain = 0;
      size_t weight = 0;
      size_t offer = 0;
      int64_t cost = 0;
    } best;
    for (size_t weight = 0; weight < offers.size(); ++weight) {
      const Offer& now = offers[weight][chosen[weight]];
      for (size_t i = 0; i < offers[weight].size(); ++i) {
        const int64_t cost = offers[weight][i].bytes - now.bytes;
        if (cost <= 0 || cost > budget) continue;
        const double gain = (now.loss - offers[weight][i].loss) / static_cast<double>(cost);
        if (gain > best.gain) best = {gain, weight, i, cost};
      }
    }
    if (best.cost == 0) return chosen;
    chosen[best.weight] = best.offer;
    budget -= best.cost;
  }
}

}  // namespace russet::optimize
