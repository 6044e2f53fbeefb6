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
void add_function(Arguments& arguments, std::string& function);
void add_force(Arguments& arguments, bool& force);
void add_quiet(Arguments& arguments, bool& quiet);
void add_json(Arguments& arguments, bool& json);
void add_all_products(Arguments& arguments, bool& all_products);
void add_config(Arguments& arguments, std::string& path);
/// --weights, --granularity and --block-size.
void add_weights(Arguments& arguments, WeightFormat& format, Granularity& granularity,
                 int& block_size);

void add_language_model(Arguments& arguments, std::string& path);
void add_tokenizer(Arguments& arguments, std::string& path);
/// --text, --tokenizer, --window and --max-samples.
void add_text(Arguments& arguments, Text& text, Need need,
              const std::string& limit_help = "Use only the first N windows of the text");
/// Whether --text was given. Throws if what goes with it was given alone, or --data was too.
bool has_text(const Text& text, const SampleSource* samples);

/// --data, --resize, --mean and --std.
class DataOptions {
 public:
  void declare(Arguments& arguments, Need need);
  /// Null if --data was left out.
  std::unique_ptr<SampleSource> open() const;

 private:
  std::string path_;
  Resize resize_ = Resize::none;
  std::vector<float> mean_;
  std::vector<float> std_;
};

}  // namespace russet::cli
