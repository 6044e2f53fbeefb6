#pragma once

#include <memory>
#include <string>
#include <vector>

#include "command.h"
#include "russet/model.h"
#include "russet/quantize.h"
#include "russet/samples.h"
#include "russet/text.h"

// Arguments that several commands take, declared once so that they read the same in each.

namespace russet::cli {

void add_model(Arguments& arguments, std::string& path);
void add_precision(Arguments& arguments, Precision& precision);
void add_threads(Arguments& arguments, int& threads);
void add_device(Arguments& arguments, std::string& device);
void add_function(Arguments& arguments, std::string& function);
void add_from_stage(Arguments& arguments, int& stage);
void add_force(Arguments& arguments, bool& force);
void add_quiet(Arguments& arguments, bool& quiet);
void add_json(Arguments& arguments, bool& json);
void add_markdown(Arguments& arguments, bool& markdown);
/// Call it before anything is printed. Throws if both were asked for.
void choose_output(bool json, bool markdown);
void add_all_products(Arguments& arguments, bool& all_products);
void add_config(Arguments& arguments, std::string& path);
/// --weights, --granularity and --block-size.
void add_weights(Arguments& arguments, WeightFormat& format, Granularity& granularity,
                 int& block_size);

/// --task, --classes and --min-score.
void add_task(Arguments& arguments, TaskOptions& options);

void add_language_model(Arguments& arguments, std::string& path);
void add_tokenizer(Arguments& arguments, std::string& path);
/// --text, --tokenizer, --window and --max-samples.
void add_text(
    Arguments& arguments, Text& text, Need need,
    const std::string& limit_help = "Use only the first N samples, or windows of the text");
/// Whether --text was given. Throws if what goes with it was given alone, or --data was too.
bool has_text(const Text& text, const SampleSource* samples);

/// --data and --input, with the options for images and sounds.
class DataArguments {
 public:
  void declare(Arguments& arguments, Need need);
  /// Null if neither --data nor --input was given, and they are optional. 0 samples are all.
  std::unique_ptr<SampleSource> open(int max_samples = 0) const;
  /// Null if there is a text instead. Throws unless there is just one of the two.
  std::unique_ptr<SampleSource> open_unless(const Text& text) const;

 private:
  std::string path_;
  Resize resize_ = Resize::none;
  std::vector<float> mean_;
  std::vector<float> std_;
  std::vector<std::string> inputs_;
  std::vector<std::string> carry_;
  int sample_rate_ = 0;
  int hop_ = 0;
  Need need_ = Need::optional;
  std::string see_help_;
};

}  // namespace russet::cli
