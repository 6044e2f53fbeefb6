#include "russet/compare.h"

#include <fmt/format.h>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "russet/internal/reports.h"
#include "task_report.h"
#include "terminal.h"

namespace russet::cli {
namespace {

constexpr size_t kLayersShown = 10;

void print_outputs(const CompareReport& report) {
  Table rows = {{"Output", "SNR", "Cosine", "Largest error", "Top-1 agreement"}};
  Table disagreements = {{"Sample", "Output", "A", "B"}};
  for (const OutputComparison& output : report.outputs) {
    const std::string name = qualified(output.function, output.name);
    const Figures figures = figures_of(output);
    rows.push_back({name, figures[0], figures[1], figures[2], figures[3]});
    for (const Disagreement& each : output.disagreements) {
      disagreements.push_back({each.sample, name, each.a, each.b});
    }
  }
  print_heading("Outputs, on " + format_count(report.samples, "sample"));
  print_table(rows);
  if (disagreements.size() == 1 || report.task) return;
  print_heading("First disagreements");
  print_table(disagreements);
}

void print_text(const CompareReport& report, const TextComparison& text) {
  print_heading(fmt::format("On {} in {} of {}", format_count(text.tokens, "token"),
                            format_count(report.samples, "window"), text.window));
  print_table({{"perplexity of A",
                fmt::format("{:.3f} +/- {:.3f}", text.perplexity_a, text.standard_error_a)},
               {"perplexity of B",
                fmt::format("{:.3f} +/- {:.3f}", text.perplexity_b, text.standard_error_b)},
               {"mean KL divergence", fmt::format("{:.3g}", text.kl_mean)},
               {"its 99th percentile", fmt::format("{:.3g}", text.kl_p99)},
               {"top tokens that agree", format_share(text.agreement)},
               {"SNR of the logits", figures_of(report.outputs.at(0))[0]}},
              Header::none);
  if (text.worst.empty()) return;
  Table rows = {{"Token", "KL", "After", "Comes", "A says", "B says"}};
  for (const TokenDifference& difference : text.worst) rows.push_back(figures_of(difference));
  print_heading("The positions that differ most");
  print_table(rows);
}

void print_layers(const CompareReport& report) {
  if (report.layers.empty()) return print_line("The models have no layers in common.");
  Table rows = {{"Layer", "Type", "SNR", "Cosine", "Largest error", "Clipped", "Accumulated SNR"}};
  for (const LayerComparison* layer : worst_layers(report, kLayersShown)) {
    const Figures alone = figures_of(layer->alone);
    rows.push_back({qualified(layer->function, layer->name), kind_of(*layer), alone[0], alone[1],
                    alone[2], alone[3], figures_of(layer->accumulated)[0]});
  }
  if (rows.size() == 1) return print_line("No layer adds an error when it runs alone.");
  print_heading(
      fmt::format("The worst of {}, each alone", format_count(std::ssize(report.layers), "layer")));
  print_table(rows);
}

class CompareCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe(
        "Compare two models, output by output and layer by layer",
        "russet compare model.mlpackage small.mlpackage --data samples --html report.html");
    arguments.text("A", "", a_, "The reference, such as the float model", Need::required);
    arguments.text("B", "", b_, "A model with the same inputs and outputs", Need::required);
    data_.declare(arguments, Need::optional);
    add_text(arguments, text_, Need::optional);
    arguments.number("--min-snr", "DB", options_.min_snr,
                     "Exit with 1 unless every output reaches this SNR");
    arguments.number("--min-agreement", "FRACTION", options_.min_agreement,
                     "Exit with 1 unless the task's answers, or a text's top tokens, agree so far");
    add_task(arguments, options_.judging);
    arguments.text("--html", "FILE", options_.html, "Also write the report as one page");
    arguments.flag("--no-layers", options_.layers, "Compare only the outputs, which is quicker");
    add_json(arguments, json_);
    add_markdown(arguments, markdown_);
    add_precision(arguments, options_.model.precision);
    add_function(arguments, options_.model.function);
    add_from_stage(arguments, options_.model.from_stage);
    add_threads(arguments, options_.model.threads);
    add_device(arguments, options_.model.device);
    add_force(arguments, options_.force);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    choose_output(json_, markdown_);
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    const std::unique_ptr<SampleSource> samples = data_.open_unless(text_);
    const CompareReport report =
        samples ? compare(a_, b_, *samples, options_) : compare_text(a_, b_, text_, options_);
    progress.clear();
    if (json_) {
      print(to_json(report) + "\n");
    } else if (!quiet_ || markdown_) {
      print_heading(verdict(report));
      print_table({{"A", report.a, format_bytes(report.bytes_a)},
                   {"B", report.b, format_bytes(report.bytes_b)}},
                  Header::none);
      if (report.task) {
        print_task(*report.task);
        print_worst(*report.task);
      }
      report.text ? print_text(report, *report.text) : print_outputs(report);
      if (report.text && !report.layers.empty())
        print_line(first_wrong_layer(report, *report.text));
      if (options_.layers) print_layers(report);
    }
    return report.passed ? Exit::done : Exit::check_failed;
  }

 private:
  std::string a_;
  std::string b_;
  DataArguments data_;
  Text text_;
  CompareOptions options_;
  bool json_ = false;
  bool markdown_ = false;
  bool quiet_ = false;
};

const Registration compare_command(60, "compare", make<CompareCommand>);

}  // namespace
}  // namespace russet::cli
