// Feature stages that work on categories, dictionaries and sequences, a row at a time.

#include <algorithm>

#include "base/fail.h"
#include "classic/models.h"
#include "ir/sequences.h"

namespace russet::classic {
namespace {

using Entries = std::map<int64_t, double>;

/// The outputs of a stage whose output is an array, or a dictionary of the entries that are set.
Batch give_entries(const Job& job, int64_t width, FunctionRef<Entries(const Feature&)> entries_of) {
  const FeatureDescription& input = job.interface.inputs[0];
  const bool is_sparse = job.interface.outputs[0].kind == FeatureKind::dictionary;
  Matrix dense(job.rows, is_sparse ? 0 : width);
  std::vector<Feature> sparse;
  for (int64_t row = 0; row < job.rows; ++row) {
    std::vector<int64_t> indices;
    std::vector<double> values;
    for (const auto& [index, value] : entries_of(row_of(job.column(input), row, input))) {
      indices.push_back(index);
      values.push_back(value);
      if (!is_sparse) dense.mutable_row(row)[index] = value;
    }
    if (is_sparse) sparse.emplace_back(Scores{std::move(indices), std::move(values)});
  }
  return is_sparse ? job.give(std::move(sparse)) : job.give(dense);
}

[[noreturn]] void refuse_unknown(const ir::Key& key, const FeatureDescription& input) {
  fail(ErrorCode::bad_data, "the input '{}' is {}, which is no category that the model knows",
       input.name, quoted(key));
}

}  // namespace

// The specification wants every key to be known, but Apple's tests expect others to be ignored.
Batch run(const ir::DictionaryVectorizer& stage, const Job& job) {
  // The converter declares text keys whatever the categories are, and Core ML goes by those.
  FeatureDescription input = job.interface.inputs[0];
  if (!stage.index_of.empty()) {
    input.dtype = stage.index_of.begin()->first.index() == 0 ? DType::string : DType::int64;
  }
  return give_entries(job, stage.width, [&](const Feature& value) {
    const Scores& given = dictionary_of(value, input);
    Entries entries;
    for (size_t i = 0; i < given.values.size(); ++i) {
      const auto found = stage.index_of.find(ir::key_at(given.labels, i));
      if (found != stage.index_of.end()) entries[found->second] = given.values[i];
    }
    return entries;
  });
}

Batch run(const ir::OneHotEncoder& stage, const Job& job) {
  return give_entries(job, stage.categories.width, [&](const Feature& value) {
    const ir::Key key = key_of(value, job.interface.inputs[0]);
    const auto found = stage.categories.index_of.find(key);
    if (found != stage.categories.index_of.end()) return Entries{{found->second, 1}};
    if (!stage.ignores_unknown) refuse_unknown(key, job.interface.inputs[0]);
    return Entries();
  });
}

Batch run(const ir::CategoricalMapping& stage, const Job& job) {
  const FeatureDescription& input = job.interface.inputs[0];
  const auto map = [&](const ir::Key& key) {
    const auto found = stage.mapped.find(key);
    if (found == stage.mapped.end() && !stage.if_unknown) refuse_unknown(key, input);
    return found != stage.mapped.end() ? found->second : *stage.if_unknown;
  };
  std::vector<Feature> results;
  for (int64_t row = 0; row < job.rows; ++row) {
    const Feature value = row_of(job.column(input), row, input);
    if (input.kind != FeatureKind::sequence) {
      results.push_back(feature_of(map(key_of(value, input))));
      continue;
    }
    std::vector<ir::Key> keys = keys_of(value, input);
    std::ranges::transform(keys, keys.begin(), map);
    results.push_back(
        ir::sequence_of(labels_of(keys, job.interface.outputs[0].dtype == DType::string)));
  }
  return job.give(std::move(results));
}

Batch run(const ir::Identity& /*stage*/, const Job& job) {
  const std::vector<FeatureDescription>& inputs = job.interface.inputs;
  Batch outputs;
  for (size_t i = 0; i < job.interface.outputs.size(); ++i) {
    const FeatureDescription& output = job.interface.outputs[i];
    const auto named = std::ranges::find(inputs, output.name, &FeatureDescription::name);
    require(named != inputs.end() || i < inputs.size(), "no input gives the output '{}'",
            output.name);
    const FeatureDescription& input = named != inputs.end() ? *named : inputs[i];
    if (input.kind == FeatureKind::array || input.kind == FeatureKind::real) {
      outputs[output.name] = job.numbers(input).as_output(output);
      continue;
    }
    std::vector<Feature> rows;
    for (int64_t row = 0; row < job.rows; ++row) {
      Feature value = row_of(job.column(input), row, input);
      if (input.kind == FeatureKind::sequence) {
        value = ir::sequence_of(labels_of(keys_of(value, input), input.dtype == DType::string));
      } else if (input.kind == FeatureKind::dictionary) {
        dictionary_of(value, input);
      } else if (input.kind != FeatureKind::image) {
        value = feature_of(key_of(value, input));
      }
      rows.push_back(std::move(value));
    }
    outputs[output.name] =
        input.kind == FeatureKind::int64 ? column_of(std::move(rows)) : Column(std::move(rows));
  }
  return outputs;
}

}  // namespace russet::classic
