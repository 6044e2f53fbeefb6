#include "optimize/search/budget.h"

#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/convert.h"
#include "base/fail.h"
#include "base/report_progress.h"
#include "ir/stages.h"
#include "optimize/recipe/op_index.h"
#include "optimize/search/bit_allocation.h"
#include "optimize/search/sensitivity.h"
#include "optimize/weights/footprint.h"
#include "russet/internal/text.h"

namespace russet::optimize {
namespace {

/// At most what a compressed weight adds to a package besides its contents: the headers and the
/// alignment of three blobs, and in each function two ops that name it five times.
constexpr int64_t kBlobOverhead = int64_t{3} * 128;
constexpr int64_t kOpOverhead = 512;
constexpr int64_t kMentions = 5;
/// With integer tables, 8 bits are no better than plain int8, which takes their place.
constexpr int kWidths[] = {1, 2, 3, 4, 6};
constexpr int kProbeWidth = 4;
/// A weight that the probe's data hardly needs may be vital on other data, and would be ruined by
/// the narrowest forms.
constexpr int kMostBitsBelowMean = 2;

int64_t float_bytes(const Candidate& candidate) {
  return byte_size(candidate.weight.dtype(), candidate.weight.shape().count());
}

/// Ops of one name have one entry in a configuration file, so the search leaves such weights alone.
void drop_namesakes(std::vector<Candidate>& candidates) {
  std::map<std::pair<size_t, std::string>, std::set<const void*>> owners;
  for (const Candidate& candidate : candidates) {
    for (const auto& name : candidate.names) owners[name].insert(candidate.weight.identity());
  }
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return std::ranges::any_of(candidate.names,
                               [&](auto& name) { return owners[name].size() > 1; });
  });
}

}  // namespace

BudgetSearch::BudgetSearch(const language::Parts& model, std::span<const Recipe> recipes,
                           const CompressOptions& options, const runtime::SessionOptions& session)
    : model_(model), options_(options), session_(session) {
  std::vector<Candidate> candidates = find_candidates(model.models, recipes);
  drop_namesakes(candidates);
  for (Candidate& candidate : candidates) {
    std::vector<Choice> choices = choices_for(candidate);
    const auto probe = std::ranges::find_if(choices, [](const Choice& choice) {
      return choice.scheme && choice.scheme->palette.bits == kProbeWidth;
    });
    if (probe == choices.end()) continue;
    candidate.scheme = probe->scheme.value();
    candidates_.push_back(std::move(candidate));
    choices_.push_back(std::move(choices));
  }
}

std::vector<BudgetSearch::Choice> BudgetSearch::choices_for(const Candidate& candidate) const {
  const int given = options_.palettize.group_size;
  std::vector<WeightScheme> schemes;
  for (const int group : given > 0 ? std::vector{given, 0} : std::vector{8, 32, 0}) {
    const int64_t rows = candidate.weight.shape()[candidate.scheme.axes.output];
    if (group > 0 && rows % group != 0) continue;
    for (const int bits : kWidths) {
      schemes.push_back({candidate.scheme.axes, {}, candidate.scheme.palette});
      schemes.back().palette.bits = bits;
      schemes.back().palette.group_size = group;
    }
    if (given > 0) break;
  }
  schemes.push_back({.axes = candidate.scheme.axes, .linear = LinearScheme()});

  int64_t overhead = kBlobOverhead;
  for (const auto& [part, name] : candidate.names)
    overhead += kOpOverhead + kMentions * std::ssize(name);
  if (!options_.size) overhead = 0;
  std::vector<Choice> choices = {{std::nullopt, float_bytes(candidate) + overhead}};
  const WeightEncoder encoder(session_.backend->pool());
  for (const WeightScheme& scheme : schemes) {
    const EncoderResult result = encoder.encode(candidate.weight, scheme);
    if (result.weight) choices.push_back({scheme, result.weight->bytes() + overhead});
  }
  return choices;
}

std::vector<ir::Model> BudgetSearch::hollow_models() const {
  std::set<const void*> identities;
  for (const Candidate& candidate : candidates_) identities.insert(candidate.weight.identity());
  std::vector<ir::Model> models = model_.models;
  for (ir::Model& model : models) {
    ir::edit_each_function(model, [&](const std::string&, ir::Function& function) {
      for (ir::Value& value : function.values) {
        if (!value.constant || !identities.contains(value.constant->identity())) continue;
        value.type.shape = Shape::filled(value.type.shape.rank(), 1);
        value.constant = ir::Constant(Tensor(value.type.dtype, value.type.shape));
      }
    });
  }
  return models;
}

int64_t BudgetSearch::least_bytes() const {
  int64_t least = 0;
  for (const std::vector<Choice>& each : choices_)
    least += std::ranges::min(each, {}, &Choice::bytes).bytes;
  return least;
}

int64_t BudgetSearch::fixed_bytes() const {
  int64_t fixed = footprint_of(model_.models).bytes;
  for (const Candidate& candidate : candidates_) fixed -= float_bytes(candidate);
  return fixed;
}

double BudgetSearch::mean_bits_with(double bits) const {
  double bytes = 0;
  for (const Candidate& each : candidates_)
    bytes += bits / 8 * static_cast<double>(each.weight.shape().count());
  bytes = std::max(bytes, static_cast<double>(least_bytes())) + static_cast<double>(fixed_bytes());
  const auto elements = static_cast<double>(footprint_of(model_.models).elements);
  return std::ceil(800 * bytes / std::max(elements, 1.0)) / 100;
}

int64_t BudgetSearch::bytes_to_spend(int64_t other_bytes) const {
  const int64_t least = least_bytes();
  if (options_.size) {
    require_argument(*options_.size >= other_bytes + least,
                     "a size of {} is out of reach: the least is {}", format_bytes(*options_.size),
                     format_bytes(other_bytes + least));
    return *options_.size - other_bytes;
  }
  const int64_t fixed = fixed_bytes();
  const auto elements = static_cast<double>(footprint_of(model_.models).elements);
  const auto allowed = static_cast<int64_t>(options_.bits.value() * elements / 8);
  require_argument(allowed >= fixed + least,
                   "{} bits a weight are out of reach: the least is {:.2f}", *options_.bits,
                   mean_bits_with(0));
  return allowed - fixed;
}

BudgetSearch::Choices BudgetSearch::without_narrow_choices(int64_t budget) const {
  double elements = 0;
  for (const Candidate& each : candidates_)
    elements += static_cast<double>(each.weight.shape().count());
  const double mean = 8 * static_cast<double>(budget) / std::max(elements, 1.0);
  for (auto narrowest = std::lround(std::min(mean, 6.0)) - kMostBitsBelowMean; narrowest > 1;
       --narrowest) {
    Choices kept = choices_;
    int64_t least = 0;
    for (std::vector<Choice>& each : kept) {
      std::erase_if(each, [&](const Choice& it) {
        return it.scheme && it.scheme->palette.is_on() && it.scheme->palette.bits < narrowest;
      });
      least += std::ranges::min(each, {}, &Choice::bytes).bytes;
    }
    if (least <= budget) return kept;
  }
  return choices_;
}

std::string BudgetSearch::choose(int64_t other_bytes, CalibrationData& data,
                                 const std::string& scratch_folder,
                                 const ProgressCallback& progress) {
  const int64_t budget = bytes_to_spend(other_bytes);
  const Choices choices = without_narrow_choices(budget);
  if (sensitivities_.empty()) {
    sensitivities_ =
        measure_sensitivities(model_, candidates_, data, scratch_folder, session_, progress);
  }
  std::vector<std::vector<Offer>> offers(candidates_.size());
  for (size_t i = 0; i < candidates_.size(); ++i) {
    report_progress(progress,
                    {"choosing widths", static_cast<int64_t>(i), std::ssize(candidates_)});
    for (const auto& [scheme, bytes] : choices[i]) {
      const double distortion = scheme ? distortion_of(candidates_[i], *scheme, session_) : 0;
      offers[i].push_back({bytes, sensitivities_[i] * distortion});
    }
  }
  return write_config(choices, allocate_bytes(offers, budget));
}

std::string BudgetSearch::write_config(const Choices& choices,
                                       const std::vector<size_t>& chosen) const {
  YAML::Emitter out;
  const auto add = [&](const char* key, auto value) {
    out << YAML::Key << key << YAML::Value << value;
  };
  out << YAML::BeginMap;
  add("version", 1);
  out << YAML::Key << "all" << YAML::Value << YAML::Flow << YAML::BeginMap;
  if (options_.decompress) add("decompress", true);
  if (options_.fp16) add("fp16", true);
  if (options_.palettize.channel_scales) add("channel_scales", *options_.palettize.channel_scales);
  out << YAML::EndMap << YAML::Key << "by_name" << YAML::Value << YAML::BeginMap;
  std::set<std::string> written;
  for (size_t i = 0; i < candidates_.size(); ++i) {
    const std::optional<WeightScheme>& scheme = choices[i][chosen[i]].scheme;
    for (const auto& [part, name] : candidates_[i].names) {
      const std::string key = prefix_of_part(model_.models, part) + name;
      if (!written.insert(key).second) continue;
      out << YAML::Key << key << YAML::Value << YAML::Flow << YAML::BeginMap;
      if (!scheme || scheme->linear) {
        add("weights", scheme ? "int8" : "none");
      } else {
        add("palettize", scheme->palette.bits);
        if (scheme->palette.group_size != 0) add("group_size", scheme->palette.group_size);
      }
      out << YAML::EndMap;
    }
  }
  out << YAML::EndMap << YAML::EndMap;
  return fmt::format("{}\n", out.c_str());
}

}  // namespace russet::optimize
