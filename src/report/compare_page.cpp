#include <fmt/format.h>

#include "base/paths.h"
#include "report/compare_charts.h"
#include "report/task_page.h"
#include "russet/compare.h"
#include "russet/internal/reports.h"
#include "russet/internal/text.h"
#include "russet/version.h"

namespace russet {
namespace {

constexpr size_t kLayersShown = 6;

// The policy forbids scripts and requests outright, as a second guard behind the escaping.
constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<style>
:root { color-scheme: light dark; --page: #faf8f5; --card: #fff; --ink: #26201b; --soft: #70665d;
  --rule: #e7e1d9; --russet: #b4501e; --blue: #2a6496; --bar: #8aa9c4; --good: #1f7a45;
  --bad: #c02b2b }
@media (prefers-color-scheme: dark) {
  :root { --page: #171513; --card: #211e1b; --ink: #eee8e1; --soft: #a79d93; --rule: #38332e;
    --russet: #ee925b; --blue: #7db4e6; --bar: #5481a8; --good: #62c78c; --bad: #ff7f76 }
}
* { box-sizing: border-box }
body { max-width: 1000px; margin: 0 auto; padding: 32px 24px; background: var(--page);
  color: var(--ink); font: 15px/1.5 Inter, system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 6px 0; font-size: 25px; line-height: 1.25; letter-spacing: -.015em; font-weight: 650 }
h2 { margin: 30px 0 2px; font-size: 18px; letter-spacing: -.01em }
h3 { margin: 0 0 8px; font-size: 14px; display: flex; gap: 8px; align-items: baseline }
p { margin: 0 0 10px }
p, small, th, footer, figcaption { color: var(--soft); font-weight: 400 }
small, th, footer, figcaption { font-size: 12.5px }
code { font: 13px ui-monospace, Menlo, Consolas, monospace; color: var(--ink) }
header > b { color: var(--russet); font-size: 12px; letter-spacing: .08em; text-transform: uppercase }
.passed { color: var(--good) }
.failed { color: var(--bad) }
.card { background: var(--card); border: 1px solid var(--rule); border-radius: 10px;
  padding: 14px 18px; min-width: 0; overflow-x: auto; break-inside: avoid }
.wide { margin-top: 10px }
.tiles, .cards { display: grid; gap: 12px; margin-top: 14px }
.tiles { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)) }
.tiles b { display: block; font-size: 26px; line-height: 1.3; letter-spacing: -.02em }
.cards { grid-template-columns: repeat(auto-fill, minmax(min(400px, 100%), 1fr)) }
h3 b { flex: none; width: 20px; border-radius: 50%; background: var(--russet); color: var(--card);
  font-size: 12px; line-height: 20px; text-align: center }
h3 small { flex: none; margin-left: auto }
table { width: 100%; border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums }
td, th { padding: 4px 0 4px 12px; text-align: right; white-space: nowrap }
td { border-top: 1px solid var(--rule) }
tr > :first-child { padding-left: 0; text-align: left }
td code { white-space: normal; display: inline-block; min-width: 8em }
.figures { display: flex; flex-wrap: wrap; gap: 0 12px }
figure { flex: 40%; margin: 12px 0 0 }
figcaption code { font-size: 12px }
summary { cursor: pointer; font-weight: 600 }
details, footer { margin-top: 24px }
svg { display: block; width: 100%; overflow: visible; font-size: 11.5px }
text { fill: var(--soft) }
.middle, .rank { text-anchor: middle }
.end { text-anchor: end }
.rank { fill: var(--card); font-weight: 700; pointer-events: none }
.grid { stroke: var(--rule) }
.accumulated { fill: none; stroke: var(--blue); color: var(--blue); stroke-width: 2; stroke-linejoin: round }
.alone { fill: var(--russet); color: var(--russet); stroke: var(--card) }
.stem { stroke: var(--russet) }
.range { fill: var(--russet); opacity: .09 }
.limit { stroke: var(--russet); stroke-width: 1.5; stroke-dasharray: 4 3 }
.kept { fill: var(--bar) }
.clipped { fill: var(--bad) }
.picture { overflow: hidden; border-radius: 4px; margin-bottom: 4px }
.picture rect { fill: none; stroke: #ffe600; stroke-width: 2 }
.picture text { fill: #fff; stroke: #000; stroke-width: 3; paint-order: stroke; font-size: 13px }
.wide svg { min-width: 600px }
@media (max-width: 480px) { body { padding: 20px 10px } table, th { font-size: 11.5px } }
</style>
)";

std::string code(std::string_view text) { return "<code>" + escape_markup(text) + "</code>"; }

std::string cells(const Figures& figures) {
  std::string html;
  for (const std::string& figure : figures) html += "<td>" + escape_markup(figure);
  return html;
}

std::string tile(std::string_view title, std::string_view figure, std::string_view note) {
  return fmt::format(R"(<div class="card"><small>{}</small><b>{}</b><small>{}</small></div>)",
                     title, escape_markup(figure), escape_markup(note));
}

std::string header(const CompareReport& report) {
  std::string sentence = escape_markup(verdict(report));
  if (report.min_snr || report.min_agreement) {
    sentence.insert(sentence.find(':') + 1, "</span>");
    sentence.insert(0, report.passed ? R"(<span class="passed">)" : R"(<span class="failed">)");
  }
  return fmt::format(
      "<header><b>Russet comparison</b><h1>{}</h1><p>{} (B) against {} (A), on {}</p></header>\n",
      sentence, code(report.b), code(report.a),
      format_count(report.samples, report.text ? "window" : "sample"));
}

std::string tiles(const CompareReport& report, std::span<const LayerComparison* const> worst) {
  std::string html;
  if (report.task) {
    for (const Figure& figure : report.task->figures) {
      const size_t interval = std::min(figure.text.size(), figure.text.find(" ("));
      html += tile(escape_markup(figure.title), figure.text.substr(0, interval),
                   figure.text.substr(interval));
    }
  }
  if (const OutputComparison* output = worst_output(report)) {
    html += tile("Lowest output SNR", figures_of(*output)[0], output->name);
  }
  if (const OutputComparison* output = report.task ? nullptr : least_agreeing_output(report)) {
    html += tile("Top-1 agreement", figures_of(*output)[3], output->name);
  }
  if (!worst.empty()) {
    html += tile("Worst layer, alone", figures_of(worst[0]->alone)[0], worst[0]->name);
  }
  html += tile("Size", format_bytes(report.bytes_b), "from " + format_bytes(report.bytes_a));
  return R"(<div class="tiles">)" + html + "</div>\n";
}

std::string depth(const CompareReport& report, std::span<const LayerComparison* const> worst) {
  return fmt::format(
      R"(<h2>Error along depth</h2><p>Higher is closer. <b class="accumulated">The line</b> is the SNR as B runs, with all the errors before.
<b class="alone">A dot</b> is one layer of B alone, on A's inputs.</p><div class="card wide">{}</div>
)",
      depth_chart(report, worst));
}

/// Two to a row.
std::string histograms(const std::vector<Distribution>& distributions) {
  std::string html = R"(<div class="figures">)";
  for (size_t i = 0; i < distributions.size(); ++i) {
    const Distribution& distribution = distributions[i];
    const bool has_row_to_itself = i % 2 == 0 && i + 1 == distributions.size();
    std::string caption = code(distribution.tensor);
    if (const std::optional<Interval>& range = distribution.range) {
      caption += fmt::format("<br>quantized from {:.3g} to {:.3g}", range->low, range->high);
    }
    html += fmt::format("<figure>{}<figcaption>{}</figcaption></figure>",
                        histogram_chart(distribution, has_row_to_itself ? 432 : 210), caption);
  }
  return html + "</div>";
}

std::string cards(std::span<const LayerComparison* const> worst) {
  std::string html =
      R"(<h2>The worst layers</h2><p>Each with the values that it quantizes, or else those that it gives, on a log scale and without zeros.
The range that B keeps is shaded.</p><div class="cards">)";
  for (size_t i = 0; i < worst.size(); ++i) {
    const LayerComparison& layer = *worst[i];
    html += fmt::format(R"(<div class="card"><h3><b>{}</b>{}<small>{}</small></h3>
<table><tr><th><th>SNR<th>Cosine<th>Largest error<th>Clipped<tr><td>Alone{}<tr><td>Accumulated{}</table>)",
                        i + 1, code(qualified(layer.function, layer.name)),
                        escape_markup(kind_of(layer)), cells(figures_of(layer.alone)),
                        cells(figures_of(layer.accumulated)));
    html += histograms(layer.distributions) + "</div>\n";
  }
  return html + "</div>\n";
}

std::string outputs(const CompareReport& report) {
  std::string rows;
  std::string disagreements;
  for (const OutputComparison& output : report.outputs) {
    const std::string name = code(qualified(output.function, output.name));
    rows += "<tr><td>" + name + cells(figures_of(output)) + "\n";
    for (const Disagreement& each : output.disagreements) {
      disagreements += fmt::format("<tr><td>{}<td>{}<td>{}<td>{}\n", code(name_of(each.sample)),
                                   name, code(each.a), code(each.b));
    }
  }
  const auto table = [](std::string_view head, std::string_view body) {
    return fmt::format(R"(<div class="card wide"><table><tr>{}{}</table></div>)", head, body);
  };
  std::string html = "<h2>Outputs</h2>" +
                     table("<th>Output<th>SNR<th>Cosine<th>Largest error<th>Top-1 agreement", rows);
  if (!disagreements.empty()) {
    html += table("<th>First disagreements<th>Output<th>A<th>B", disagreements);
  }
  return html;
}

std::string positions(const CompareReport& report, const TextComparison& text) {
  std::string html = "<h2>The positions that differ most</h2>";
  if (!report.layers.empty())
    html += "<p>" + escape_markup(first_wrong_layer(report, text)) + "</p>";
  html += R"(<div class="card wide"><table><tr><th>Token<th>KL<th>After<th>Comes<th>A<th>B)";
  for (const TokenDifference& difference : text.worst) {
    html += "\n<tr>";
    for (const std::string& figure : figures_of(difference)) html += "<td>" + code(figure);
  }
  return html + "</table></div>\n";
}

std::string all_layers(const CompareReport& report) {
  constexpr std::string_view kColumns = "<th>Cosine<th>Error<th>Clipped";
  std::string html = fmt::format(
      R"(<details class="card"><summary>Every layer ({0})</summary><table><tr><th>Layer<th>SNR alone{1}<th>Accumulated{1})",
      report.layers.size(), kColumns);
  for (size_t i = 0; i < report.layers.size(); ++i) {
    const LayerComparison& layer = report.layers[i];
    html += fmt::format("<tr><td><small>{}</small> {} <small>{}</small>{}{}\n", i + 1,
                        code(qualified(layer.function, layer.name)), escape_markup(kind_of(layer)),
                        cells(figures_of(layer.alone)), cells(figures_of(layer.accumulated)));
  }
  return html + "</table></details>\n";
}

}  // namespace

std::string to_html(const CompareReport& report) {
  const std::vector<const LayerComparison*> worst = worst_layers(report, kLayersShown);
  std::string html = fmt::format("{}<title>{} against {}</title>\n", kHead, escape_markup(report.b),
                                 escape_markup(report.a));
  html += header(report) + tiles(report, worst);
  if (report.task) html += task_section(*report.task);
  if (!worst.empty()) html += depth(report, worst) + cards(worst);
  html += outputs(report);
  if (report.text && !report.text->worst.empty()) html += positions(report, *report.text);
  if (!report.layers.empty()) html += all_layers(report);
  return html + fmt::format(
                    "<footer>Measured by Russet {}, which runs both models on the CPU. A "
                    "device may round differently.</footer>\n</html>\n",
                    version());
}

}  // namespace russet
