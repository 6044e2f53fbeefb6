#pragma once

#include "classic/job.h"

// Each kind of model, from a batch of inputs to a batch of outputs, computed in doubles.

namespace russet::classic {

Batch run(const ir::LinearModel& model, const Job& job);
Batch run(const ir::SupportVectorMachine& machine, const Job& job);
Batch run(const ir::NearestNeighbors& model, const Job& job);
Batch run(const ir::Recommender& model, const Job& job);

Batch run(const ir::FeatureVectorizer& stage, const Job& job);
Batch run(const ir::DictionaryVectorizer& stage, const Job& job);
Batch run(const ir::OneHotEncoder& stage, const Job& job);
Batch run(const ir::Scaler& stage, const Job& job);
Batch run(const ir::Normalizer& stage, const Job& job);
Batch run(const ir::Imputer& stage, const Job& job);
Batch run(const ir::CategoricalMapping& stage, const Job& job);
Batch run(const ir::ArrayExtractor& stage, const Job& job);
Batch run(const ir::Identity& stage, const Job& job);

}  // namespace russet::classic
