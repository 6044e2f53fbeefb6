#include "options.h"

#include <fmt/format.h>

#include "russet/error.h"
#include "terminal.h"

namespace russet::cli {
namespace {

std::optional<std::array<float, 3>> per_channel(const std::string& option,
                                                const std::vector<float>& values) {
  if (values.empty()) return std::nullopt;
  if (values.size() == 1) return std::array{values[0], values[0], values[0]};
  if (values.size() == 3) return std::array{values[0], values[1], values[2]};
  throw Error(ErrorCode::bad_argument, option + " takes one number, or three for red, green, blue");
}

/// From words such as "NAME=VALUE".
template <typename Map>
Map by_name(const std::string& option, const std::vector<std::string>& words) {
  Map values;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) {
      throw Error(ErrorCode::bad_argument,
                  fmt::format("{} takes NAME=VALUE, not '{}'", option, word));
    }
    if (!values.emplace(word.substr(0, equals), word.substr(equals + 1)).second) {
      throw Error(ErrorCode::bad_argument,
                  option + " names '" + word.substr(0, equals) + "' twice");
    }
  }
  return values;
}

}  // namespace

void add_model(Arguments& arguments, std::string& path) {
  arguments.text("MODEL", "", path,
                 "An .mlpackage, .mlmodel or .mlmodelc, zipped or not, or a .pte", Need::required);
}

void add_precision(Arguments& arguments, Precision& precision) {
  arguments.choice("--precision", precision,
                   "Round fp16 values as they are stored, after every op, or never");
}

void add_threads(Arguments& arguments, int& threads) {
  arguments.integer("--threads", threads, 0, 1024, "Threads to use (default: one for each core)");
}

void add_device(Arguments& arguments, std::string& device) {
  arguments.text("--device", "cpu|gpu|gpu:N", device, "What runs the model (default: cpu)");
}

void add_function(Arguments& arguments, std::string& function) {
  arguments.text("--function", "NAME", function, "Which function of a multifunction model");
}

void add_from_stage(Arguments& arguments, int& stage) {
  arguments.integer("--from-stage", stage, 1, 1 << 20,
                    "Run a pipeline from this stage on, with what that reads as the data");
}

void add_force(Arguments& arguments, bool& force) {
  arguments.flag("--force", force, "Replace an existing output");
}

void add_quiet(Arguments& arguments, bool& quiet) {
  arguments.flag("-q,--quiet", quiet, "Print neither progress nor a summary");
}

void add_json(Arguments& arguments, bool& json) {
  arguments.flag("--json", json, "Print JSON instead of text");
}

void add_markdown(Arguments& arguments, bool& markdown) {
  arguments.flag("--markdown", markdown, "Print Markdown, for a pull request or a job's summary");
}

void choose_output(bool json, bool markdown) {
  if (json && markdown) throw Error(ErrorCode::bad_argument, "give --json or --markdown, not both");
  if (markdown) use_markdown();
}

void add_all_products(Arguments& arguments, bool& all_products) {
  arguments.flag("--all-products", all_products, "Take in the inputs of matmul and conv_transpose");
}

void add_config(Arguments& arguments, std::string& path) {
  arguments.text("--config", "FILE", path, "YAML with settings by op type and op name");
}

void add_weights(Arguments& arguments, WeightFormat& format, Granularity& granularity,
                 int& block_size) {
  arguments.choice("--weights", format, "The integers that weights become");
  arguments.choice("--granularity", granularity,
                   "What shares a scale; auto is channel for int8 and block for int4");
  arguments.integer("--block-size", block_size, 1, 1 << 30,
                    "Input channels in a block (default: 32)");
}

void add_task(Arguments& arguments, TaskOptions& options) {
  arguments.choice("--task", options.task, "What the outputs mean");
  arguments.text("--classes", "FILE", options.classes, "The classes' names, one on each line");
  arguments.number("--min-score", "SCORE", options.min_score, "The score from which a box counts");
}

void add_language_model(Arguments& arguments, std::string& path) {
  arguments.text("MODEL", "", path,
                 "One model, a folder of chunks with a meta.yaml, or a YAML file of roles",
                 Need::required);
}

void add_tokenizer(Arguments& arguments, std::string& path) {
  arguments.text("--tokenizer", "PATH", path,
                 "A tokenizer.json or its folder (default: the one in or beside the model)");
}

void add_text(Arguments& arguments, Text& text, Need need, const std::string& limit_help) {
  arguments.text("--text", "FILE", text.path,
                 "For a language model: UTF-8 text, or token ids in an .npy", need);
  add_tokenizer(arguments, text.tokenizer);
  arguments.integer("--window", text.window, 2, 1 << 30,
                    "Tokens in a window of the text (default: 512, or the context if less)");
  arguments.integer("--max-samples", text.max_samples, 1, 1 << 30, limit_help);
}

bool has_text(const Text& text, const SampleSource* samples) {
  if (!text.path.empty() && samples != nullptr) {
    throw Error(ErrorCode::bad_argument, "choose either --data or --text");
  }
  if (text.path.empty() && (!text.tokenizer.empty() || text.window > 0 || text.max_samples > 0)) {
    throw Error(ErrorCode::bad_argument, "--tokenizer, --window and --max-samples need --text");
  }
  return !text.path.empty();
}

void DataArguments::declare(Arguments& arguments, Need need) {
  need_ = need;
  see_help_ = "; see `russet " + arguments.name() + " --help`";
  arguments.text("--data", "PATH", path_,
                 "Arrays (.npy, .npz), images (JPEG, PNG) or sounds (WAV, FLAC), in a file or a "
                 "folder; or a table (.csv, .tsv, .jsonl)");
  arguments.each("--input", "NAME=VALUE", inputs_,
                 "An input for every sample: numbers, text or a file");
  arguments.choice("--resize", resize_, "How images are fitted to the model's size");
  arguments.numbers("--mean", mean_, "Images become arrays of (pixel / 255 - mean) / std");
  arguments.numbers("--std", std_, "Like --mean: one number, or three for red, green, blue");
  arguments.integer("--sample-rate", sample_rate_, 1, 1 << 22, "Resample sound to so many hertz");
  arguments.integer("--hop", hop_, 1, 1 << 30,
                    "Frames from one window of sound to the next (default: a window)");
  arguments.each("--carry", "INPUT=OUTPUT", carry_,
                 "Feed an output back in, from one window to the next");
}

std::unique_ptr<SampleSource> DataArguments::open(int max_samples) const {
  if (path_.empty() && inputs_.empty()) {
    if (need_ == Need::optional) return nullptr;
    throw Error(ErrorCode::bad_argument, "--data is required" + see_help_);
  }
  return open_data(path_, {{resize_, per_channel("--mean", mean_), per_channel("--std", std_)},
                           by_name<Features>("--input", inputs_),
                           sample_rate_,
                           hop_,
                           by_name<Carried>("--carry", carry_),
                           max_samples});
}

std::unique_ptr<SampleSource> DataArguments::open_unless(const Text& text) const {
  std::unique_ptr<SampleSource> samples = open(text.max_samples);
  Text unlimited = text;
  unlimited.max_samples = 0;
  if (has_text(unlimited, samples.get()) || samples) return samples;
  throw Error(ErrorCode::bad_argument, "--data is required, or --text" + see_help_);
}

}  // namespace russet::cli
