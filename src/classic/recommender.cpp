#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "classic/models.h"
#include "ir/sequences.h"

namespace russet::classic {
namespace {

class Recommendation {
 public:
  Recommendation(const ir::Recommender& model, const Job& job) : model_(model), job_(job) {
    for (size_t i = 0; i < model.similar.size(); ++i) index_.emplace(ir::key_at(model.items, i), i);
  }

  /// The best first.
  Scores recommend(int64_t row) const {
    const std::optional<Ratings> seen = ratings(model_.items_input, row);
    if (!seen) fail(ErrorCode::bad_data, "the input '{}' is missing", model_.items_input);
    std::vector<double> scores(model_.similar.size());
    for (const auto& [item, rating] : *seen) {
      for (const auto& [other, similarity] : model_.similar[item]) {
        scores[other] += similarity * (rating - model_.shifts[other]);
      }
    }
    const std::optional<Ratings> allowed = ratings(model_.restriction_input, row);
    const Ratings excluded = ratings(model_.exclusion_input, row).value_or(*seen);
    std::vector<size_t> order;
    for (size_t item = 0; item < scores.size(); ++item) {
      if (excluded.contains(item) || (allowed && !allowed->contains(item))) continue;
      if (std::isnan(scores[item])) fail(ErrorCode::bad_data, "a score is not a number");
      order.push_back(item);
    }
    std::ranges::stable_sort(order, std::greater(), [&](size_t item) { return scores[item]; });
    order.resize(std::min(order.size(), count(row)));

    std::vector<ir::Key> items;
    std::vector<double> values;
    for (const size_t item : order) {
      items.push_back(ir::key_at(model_.items, item));
      values.push_back(scores[item]);
    }
    return {labels_of(items, model_.items.index() == 0), values};
  }

 private:
  using Ratings = std::map<size_t, double>;

  /// Null unless it is given.
  const FeatureDescription* input_named(const std::string& name) const {
    const auto found = std::ranges::find(job_.interface.inputs, name, &FeatureDescription::name);
    return found != job_.interface.inputs.end() && job_.find(*found) != nullptr ? &*found : nullptr;
  }

  /// Items in a list are rated 1. Those that the model does not know are left out.
  std::optional<Ratings> ratings(const std::string& name, int64_t row) const {
    const FeatureDescription* input = input_named(name);
    if (input == nullptr) return std::nullopt;
    const Feature value = row_of(job_.column(*input), row, *input);
    Ratings known;
    const auto add = [&](const ir::Key& item, double rating) {
      if (const auto found = index_.find(item); found != index_.end())
        known[found->second] = rating;
    };
    if (input->kind == FeatureKind::dictionary) {
      const Scores& rated = dictionary_of(value, *input);
      for (size_t i = 0; i < rated.values.size(); ++i)
        add(ir::key_at(rated.labels, i), rated.values[i]);
    } else {
      for (const ir::Key& item : keys_of(value, *input)) add(item, 1);
    }
    return known;
  }

  size_t count(int64_t row) const {
    const FeatureDescription* input = input_named(model_.count_input);
    if (input == nullptr) return SIZE_MAX;
    const ir::Key wanted = key_of(row_of(job_.column(*input), row, *input), *input);
    const auto* number = std::get_if<int64_t>(&wanted);
    if (number == nullptr || *number < 0) {
      fail(ErrorCode::bad_data, "'{}' must be 0 or more, not {}", input->name, quoted(wanted));
    }
    return *number;
  }

  const ir::Recommender& model_;
  const Job& job_;
  std::map<ir::Key, size_t> index_;
};

}  // namespace

Batch run(const ir::Recommender& model, const Job& job) {
  const Recommendation recommendation(model, job);
  std::vector<Feature> lists;
  std::vector<Feature> scores;
  for (int64_t row = 0; row < job.rows; ++row) {
    Scores best = recommendation.recommend(row);
    lists.push_back(ir::sequence_of(best.labels));
    scores.emplace_back(std::move(best));
  }
  Batch outputs;
  for (const FeatureDescription& output : job.interface.outputs) {
    require(output.name == model.list_output || output.name == model.scores_output,
            "it does not give the output '{}'", output.name);
    outputs[output.name] = output.name == model.list_output ? lists : scores;
  }
  return outputs;
}

}  // namespace russet::classic
