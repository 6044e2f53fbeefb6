#include "russet/samples.h"

#include <algorithm>

#include "base/fail.h"
#include "base/suggest.h"
#include "data/sound_file.h"
#include "data/sources.h"
#include "data/table.h"
#include "data/values.h"

namespace russet {
namespace data {
namespace {

/// Adds the values that every sample shares, and stops at the most samples.
class CompletedSource : public SampleSource {
 public:
  /// With no `source`, those values are the one sample.
  CompletedSource(std::unique_ptr<SampleSource> source, DataOptions options)
      : source_(std::move(source)), options_(std::move(options)) {
    require_argument(options_.max_samples >= 0, "the most samples must be 0 or more, not {}",
                     options_.max_samples);
  }

  void prepare(const Interface& interface) override {
    shared_ = {.starts_sequence = true};
    takes_missing_values_ = interface.takes_missing_values;
    Interface rest = interface;
    for (const auto& [name, value] : options_.inputs) {
      const FeatureDescription& input = input_named(interface, name);
      add_shared(input, value);
      std::erase(rest.inputs, input);
    }
    if (source_ != nullptr) source_->prepare(rest);
  }

  std::optional<int64_t> size() const override {
    const std::optional<int64_t> all = source_ != nullptr ? source_->size() : 1;
    return all ? std::min(*all, most()) : all;
  }
  std::string path() const override { return source_ != nullptr ? source_->path() : ""; }

  std::optional<Sample> next() override {
    if (given_ == most()) return std::nullopt;
    ++given_;
    if (source_ == nullptr) return shared_;
    std::optional<Sample> sample = source_->next();
    if (!sample) return std::nullopt;
    for (const auto& [name, value] : shared_.inputs) sample->inputs[name] = value;
    if (!sample->frame) sample->frame = shared_.frame;
    return sample;
  }

 private:
  static const FeatureDescription& input_named(const Interface& interface, std::string_view name) {
    std::vector<std::string_view> names;
    for (const FeatureDescription& input : interface.inputs) {
      if (input.name == name) return input;
      names.emplace_back(input.name);
    }
    fail(ErrorCode::bad_argument, "the model has no input '{}'; {}", name, suggest(name, names));
  }

  void add_shared(const FeatureDescription& input, Feature value) {
    Sample one{"the inputs"};
    if (const auto* text = std::get_if<std::string>(&value)) {
      const std::string written = *text;
      value = read_value(written, input, {.fills = true});
      if (std::holds_alternative<Image>(value)) one.name = written;
    }
    const bool is_normalized =
        std::holds_alternative<Image>(value) && input.kind != FeatureKind::image;
    one.inputs.emplace(input.name, std::move(value));
    fit_sample(one, {.inputs = {input}, .takes_missing_values = takes_missing_values_},
               is_normalized ? options_.images : ImageOptions{options_.images.resize});
    shared_.inputs.merge(one.inputs);
    if (shared_.frame) return;
    shared_.name = one.name;
    shared_.frame = one.frame;
  }

  int64_t most() const {
    if (source_ == nullptr) return 1;
    return options_.max_samples > 0 ? options_.max_samples : INT64_MAX;
  }

  std::unique_ptr<SampleSource> source_;
  DataOptions options_;
  Sample shared_;
  bool takes_missing_values_ = false;
  int64_t given_ = 0;
};

void refuse_sound_options(const DataOptions& options) {
  require_argument(options.sample_rate == 0 && options.hop == 0 && options.carry.empty(),
                   "--sample-rate, --hop and --carry apply only to sound files; leave them out");
}

std::unique_ptr<SampleSource> open_path(const std::string& path, const std::string& sound_input,
                                        const DataOptions& options) {
  std::vector<ListedFile> files = list_sample_files(path);
  if (is_sound_name(files[0].path))
    return open_sounds(path, std::move(files), sound_input, options);
  refuse_sound_options(options);
  if (is_table_name(files[0].path)) return open_table(path, options.images);
  return open_array_files(path, std::move(files), options.images);
}

}  // namespace
}  // namespace data

std::unique_ptr<SampleSource> open_samples(const std::string& path, const ImageOptions& options) {
  return data::open_path(path, {}, {.images = options});
}

std::unique_ptr<SampleSource> open_data(const std::string& path, const DataOptions& options) {
  require_argument(options.sample_rate >= 0 && options.hop >= 0,
                   "the sample rate and the hop cannot be negative");
  require_argument(!path.empty() || !options.inputs.empty(), "there are neither data nor inputs");
  DataOptions rest = options;
  const auto sound = std::ranges::find_if(rest.inputs, [](const auto& input) {
    const auto* text = std::get_if<std::string>(&input.second);
    return text != nullptr && data::is_sound_name(*text);
  });
  std::unique_ptr<SampleSource> source;
  if (sound != rest.inputs.end()) {
    require_argument(path.empty(), "a sound gives many samples, so it cannot go with other data");
    source = data::open_path(std::get<std::string>(sound->second), sound->first, options);
    rest.inputs.erase(sound);
  } else if (!path.empty()) {
    source = data::open_path(path, {}, options);
  } else {
    data::refuse_sound_options(options);
  }
  return std::make_unique<data::CompletedSource>(std::move(source), std::move(rest));
}

std::unique_ptr<SampleSource> complete_samples(std::unique_ptr<SampleSource> source,
                                               const DataOptions& options) {
  data::refuse_sound_options(options);
  return std::make_unique<data::CompletedSource>(std::move(source), options);
}

}  // namespace russet
