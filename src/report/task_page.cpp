#include "report/task_page.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/compare_charts.h"
#include "russet/internal/text.h"

namespace russet {
namespace {

constexpr size_t kClassesShown = 12;
constexpr size_t kFoundListed = 5;

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - at);
    uint32_t bits = 0;
    for (size_t i = 0; i < count; ++i)
      bits |= uint32_t{static_cast<uint8_t>(bytes[at + i])} << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i) text += i <= count ? kDigits[bits >> (18 - 6 * i) & 63U] : '=';
  }
  return text;
}

std::string picture_of(const Answer& answer, const WorstSample& sample) {
  if (answer.png.empty()) return {};
  std::string html = fmt::format(
      R"(<svg class="picture" viewBox="0 0 {0} {1}"><image width="{0}" height="{1}" href="data:image/png;base64,{2}"/>)",
      sample.width, sample.height, base64(answer.png));
  for (const auto& [label, score, box] : answer.found) {
    if (!box) continue;
    const auto [left, top, width, height] = *box;
    html += fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/><text x="{:.1f}" y="{:.1f}">{} {:.2f}</text>)",
        left, top, std::max(width, 0.0), std::max(height, 0.0), std::max(left, 0.0) + 3,
        std::max(top, 0.0) + 13, escape_markup(label), score);
  }
  return html + "</svg>";
}

std::string figure_of(std::string_view side, const Answer& answer, const WorstSample& sample,
                      Task task) {
  std::string caption = fmt::format("<b>{}</b>", side);
  if (task == Task::detection) {
    caption += fmt::format(" {} found", answer.found.size());
  } else {
    for (const Found& found :
         std::span(answer.found).first(std::min(answer.found.size(), kFoundListed))) {
      caption += fmt::format("<br><code>{}</code> {}", escape_markup(found.label),
                             task == Task::segmentation ? format_share(found.score)
                                                        : fmt::format("{:.3g}", found.score));
    }
  }
  return fmt::format("<figure>{}<figcaption>{}</figcaption></figure>", picture_of(answer, sample),
                     caption);
}

std::string class_table(const TaskComparison& task) {
  if (task.classes.empty()) return {};
  std::string html = fmt::format(
      R"(<div class="card wide"><table><tr><th>The worst classes<th>{} in A<th>Agreement)",
      task.task == Task::detection ? "Boxes" : "Pixels");
  for (const ClassFigure& each :
       std::span(task.classes).first(std::min(task.classes.size(), kClassesShown))) {
    html += fmt::format("\n<tr><td><code>{}</code><td>{}<td>{}", escape_markup(each.name),
                        each.count, format_share(each.value));
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string task_section(const TaskComparison& task) {
  std::string html =
      fmt::format("<h2>The task</h2><p>Read as {}.</p>", escape_markup(task.recognised));
  for (const std::string& note : task.notes) html += "<p>Note: " + escape_markup(note) + "</p>";
  html += class_table(task);
  if (task.worst.empty()) return html;
  html += R"(<h2>The worst samples</h2><div class="cards">)";
  for (const WorstSample& sample : task.worst) {
    html += fmt::format(
        R"(<div class="card sample"><h3><code>{}</code></h3><p>{}</p><div class="figures">{}{}</div></div>
)",
        escape_markup(sample.sample), escape_markup(sample.difference),
        figure_of("A", sample.a, sample, task.task), figure_of("B", sample.b, sample, task.task));
  }
  return html + "</div>\n";
}

}  // namespace russet
