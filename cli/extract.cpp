#include "russet/extract.h"

#include "command.h"
#include "options.h"
#include "progress_line.h"
#include "terminal.h"

namespace russet::cli {
namespace {

class ExtractCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Copy the Core ML models out of an ExecuTorch program",
                       "russet extract model.pte -o models");
    arguments.text("FILE", "", program_, "An ExecuTorch program (.pte)", Need::required);
    arguments.text("-o,--output", "DIR", folder_, "The folder to put them in", Need::required);
    add_force(arguments, force_);
    add_quiet(arguments, quiet_);
  }

  Exit run() override {
    Table rows;
    for (const auto& [name, path, function] : extract_with_progress()) {
      rows.push_back({name, path, function.empty() ? "" : "function " + function});
    }
    if (!quiet_) print_table(rows);
    return Exit::done;
  }

 private:
  std::vector<ExtractedPartition> extract_with_progress() const {
    ProgressLine progress(quiet_);
    return extract(program_, folder_, {force_, progress.callback()});
  }

  std::string program_;
  std::string folder_;
  bool force_ = false;
  bool quiet_ = false;
};

const Registration extract_command(120, "extract", make<ExtractCommand>);

}  // namespace
}  // namespace russet::cli
