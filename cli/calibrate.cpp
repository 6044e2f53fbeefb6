#include "russet/calibrate.h"

#include <fmt/format.h>

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "terminal.h"

namespace russet::cli {
namespace {

class CalibrateCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Save the statistics of a model's activations, for quantize --stats",
                       "russet calibrate model.mlpackage --data samples -o model.stats");
    add_model(arguments, model_);
    arguments.text("-o,--output", "STATS", output_, "Where to write them", Need::required);
    data_.declare(arguments, Need::required);
    add_all_products(arguments, options_.all_products);
    add_config(arguments, options_.config);
    add_function(arguments, options_.function);
    add_threads(arguments, options_.threads);
    add_device(arguments, options_.device);
    add_force(arguments, options_.force);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    ProgressLine progress(quiet_);
    options_.progress = progress.callback();
    const CalibrateReport report = calibrate(model_, *data_.open(), output_, options_);
    progress.clear();
    if (quiet_) return Exit::done;
    print_heading(fmt::format("Wrote {} in {}", output_, format_seconds(report.seconds)));
    print_table({{"Size", format_bytes(report.bytes)},
                 {"Tensors", std::to_string(report.tensors)},
                 {"Samples", std::to_string(report.samples)}});
    return Exit::done;
  }

 private:
  std::string model_;
  std::string output_;
  DataArguments data_;
  CalibrateOptions options_;
  bool quiet_ = false;
};

const Registration calibrate_command(40, "calibrate", make<CalibrateCommand>);

}  // namespace
}  // namespace russet::cli
