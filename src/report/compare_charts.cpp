#include "report/compare_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/function_ref.h"
#include "russet/internal/reports.h"
#include "russet/internal/text.h"

namespace russet {
namespace {

/// Maps values to positions in a picture. Those beyond the ends go to the ends.
struct Axis {
  Interval values;
  double first;
  double last;

  double operator()(double value) const {
    if (values.high == values.low) return (first + last) / 2;
    const double share = (value - values.low) / (values.high - values.low);
    return first + std::clamp(share, 0.0, 1.0) * (last - first);
  }

  /// Round values, at most about `count` of them.
  std::vector<double> ticks(int count) const {
    const double least = (values.high - values.low) / count;
    if (least <= 0) return {values.low};
    const double power = std::pow(10, std::floor(std::log10(least)));
    const double ratio = least / power;
    const double step = power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
    std::vector<double> ticks;
    for (int64_t i = std::llround(std::ceil(values.low / step));
         static_cast<double>(i) * step <= values.high; ++i) {
      ticks.push_back(static_cast<double>(i) * step);
    }
    return ticks;
  }
};

std::string line(std::string_view kind, double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", kind, x1, y1, x2,
                     y2);
}

std::string label(std::string_view kind, double x, double y, std::string_view text) {
  return fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", kind, x, y, text);
}

std::string picture(int width, int height, std::string_view description, std::string_view body) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", width,
                     height, description, body);
}

/// In whole tens of decibels. Layers that merely round lie far above the rest, and would flatten
/// them, so the span is limited.
Interval snr_span(const CompareReport& report) {
  constexpr double kWidest = 60;
  std::vector<double> finite;
  for (const LayerComparison& layer : report.layers) {
    for (const std::optional<LayerError>& error : {layer.accumulated, layer.alone}) {
      if (error && std::isfinite(error->distance.snr)) finite.push_back(error->distance.snr);
    }
  }
  if (finite.empty()) return {0, kWidest};
  const auto [least, most] = std::minmax_element(finite.begin(), finite.end());
  const double low = std::floor(*least / 10) * 10;
  return {low, std::min(std::floor(*most / 10) * 10 + 10, low + kWidest)};
}

std::string dot(const LayerComparison& layer, double x, double y, double radius) {
  return fmt::format(
      R"(<circle class="alone" cx="{:.1f}" cy="{:.1f}" r="{}"><title>{} ({}): {} alone, {} accumulated</title></circle>)",
      x, y, radius, escape_markup(qualified(layer.function, layer.name)), escape_markup(layer.type),
      figures_of(layer.alone)[0], figures_of(layer.accumulated)[0]);
}

std::string numbered_dots(std::span<const LayerComparison* const> worst,
                          FunctionRef<double(const LayerComparison&)> x_of, const Axis& y) {
  std::string stems;
  std::string dots;
  std::vector<std::pair<double, double>> taken;
  for (const LayerComparison* layer : worst) {
    if (!layer->alone) continue;
    const double across = x_of(*layer);
    const double height = y(layer->alone->distance.snr);
    // A number that would hide another moves up, on a stem.
    double raised = height;
    const auto is_near = [&](const std::pair<double, double>& other) {
      return std::hypot(other.first - across, other.second - raised) < 19;
    };
    while (raised > 0 && std::any_of(taken.begin(), taken.end(), is_near)) raised -= 2;
    taken.emplace_back(across, raised);
    stems += line("stem", across, height, across, raised);
    dots += dot(*layer, across, raised, 9);
    dots += label("rank", across, raised + 4, std::to_string(taken.size()));
  }
  return stems + dots;
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char byte : printable(text)) {
    const bool special = std::string_view("&<>\"'").find(byte) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", static_cast<int>(byte)) : std::string(1, byte);
  }
  return escaped;
}

std::string depth_chart(const CompareReport& report,
                        std::span<const LayerComparison* const> worst) {
  const std::vector<LayerComparison>& layers = report.layers;
  const Axis x{{0.5, static_cast<double>(layers.size()) + 0.5}, 52, 892};
  const Axis y{snr_span(report), 222, 14};
  const auto x_of = [&](const LayerComparison& layer) {
    return x(static_cast<double>(&layer - layers.data()) + 1);
  };

  std::string body;
  for (const double tick : y.ticks(6)) {
    body += line("grid", x.first, y(tick), x.last, y(tick));
    body += label("end", x.first - 8, y(tick) + 4,
                  fmt::format("{:g}{} dB", tick, tick == y.values.high ? "+" : ""));
  }
  for (const double tick : x.ticks(12)) {
    if (tick == std::floor(tick)) body += label("middle", x(tick), 244, fmt::format("{:g}", tick));
  }
  body += label("end", x.first - 8, 244, "layer");

  std::string points;
  std::string dots;
  for (const LayerComparison& layer : layers) {
    if (layer.accumulated) {
      points += fmt::format("{:.1f},{:.1f} ", x_of(layer), y(layer.accumulated->distance.snr));
    }
    if (layer.alone && layer.alone->distance.snr <= y.values.high) {
      dots +=
          dot(layer, x_of(layer), y(layer.alone->distance.snr), layers.size() > 200 ? 2.5 : 3.5);
    }
  }
  body += fmt::format(R"(<polyline class="accumulated" points="{}"/>)", points) + dots;
  body += numbered_dots(worst, x_of, y);
  return picture(900, 252, "The SNR of each layer", body);
}

std::string histogram_chart(const Distribution& distribution, int width) {
  const std::vector<double>& counts = distribution.counts;
  double tallest = 1;
  for (const double count : counts) tallest = std::max(tallest, count);
  const Interval& span = distribution.span;
  const Axis x{span, 8, width - 8.0};
  const Axis y{{0, std::log1p(tallest)}, 88, 8};
  const Interval kept = distribution.range.value_or(span);

  std::string body;
  if (distribution.range) {
    body += fmt::format(R"(<path class="range" d="M{0:.1f} 2H{1:.1f}V88H{0:.1f}z"/>)", x(kept.low),
                        x(kept.high));
  }
  const double step = (span.high - span.low) / static_cast<double>(counts.size());
  std::string inside;
  std::string outside;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    const double low = span.low + static_cast<double>(i) * step;
    (low + step < kept.low || low > kept.high ? outside : inside) +=
        fmt::format("M{:.1f} 88V{:.1f}H{:.1f}V88z", x(low + step / 12),
                    std::min(y(std::log1p(counts[i])), 86.0), x(low + step * 11 / 12));
  }
  body +=
      fmt::format(R"(<path class="kept" d="{}"/><path class="clipped" d="{}"/>)", inside, outside);
  body += line("grid", x.first, 88.5, x.last, 88.5);
  if (distribution.range) {
    for (const double end : {kept.low, kept.high}) body += line("limit", x(end), 2, x(end), 88);
  }
  for (const double tick : x.ticks(width / 50)) {
    body += label("middle", x(tick), 104, fmt::format("{:g}", tick));
  }
  return picture(width, 108, "A histogram", body);
}

}  // namespace russet
