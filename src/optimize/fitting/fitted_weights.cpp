#include "optimize/fitting/fitted_weights.h"

#include <utility>

#include "ir/stages.h"
#include "optimize/weights/decisions.h"
#include "optimize/weights/weight_ops.h"
#include "runtime/function_runner.h"

namespace russet::optimize {

std::vector<Candidate> find_candidates(std::span<const ir::Model> models,
                                       std::span<const Recipe> recipes) {
  std::vector<Candidate> candidates;
  std::map<const void*, size_t> indices;
  for (size_t model = 0; model < models.size(); ++model) {
    ir::for_each_function(models[model], [&](const std::string&, const ir::Function& function) {
      const ir::UseDef uses(function);
      for (const WeightDecision& decision : decide_weights(function, uses, recipes[model])) {
        if (!decision.scheme || !decision.gptq) continue;
        const ir::Value& value = function[decision.weight()];
        const ir::Constant& weight = value.constant.value();
        const auto [index, is_new] = indices.try_emplace(weight.identity(), candidates.size());
        if (is_new) candidates.push_back({weight, *decision.scheme});
        Candidate& candidate = candidates[index->second];
        candidate.names.emplace_back(model, value.name);
        for (const ops::WeightSite& site : decision.sites) {
          (site.is_table ? candidate.is_looked_up : candidate.is_multiplied) = true;
        }
      }
    });
  }
  return candidates;
}

ir::Constant decoded(const CompressedWeight& weight, const ir::Constant& original,
                     const runtime::SessionOptions& session) {
  ir::Function function{.opset = ir::Opset::ios18};
  const ir::ValueId value = function.add({"weight", {original.dtype(), original.shape()}});
  function.body.outputs = {value};
  ops::Builder builder(function);
  append_weight(builder, {.outputs = {value}}, weight);
  const Tensor none;
  const std::vector<Tensor> outputs =
      runtime::FunctionRunner(std::move(function), session).run([&](size_t) -> const Tensor& {
        return none;
      });
  return ir::Constant(outputs[0].as(original.dtype()));
}

FittedWeights::FittedWeights(std::span<const Candidate> candidates,
                             const std::string& scratch_folder, ThreadPool& pool)
    : file_(std::make_shared<ScratchFile>(scratch_folder)), pool_(pool) {
  for (const Candidate& candidate : candidates) {
    candidates_.emplace(candidate.weight.identity(), candidate);
    total_ += candidate.weight.shape().count();
  }
}

const Candidate* FittedWeights::waiting(const ir::Constant& weight) const {
  const auto found = candidates_.find(weight.identity());
  if (found == candidates_.end()) return nullptr;
  return results_.contains({found->first, found->second.scheme}) ? nullptr : &found->second;
}

const CompressedWeight* FittedWeights::result_for(const ir::Constant& weight) const {
  const auto candidate = candidates_.find(weight.identity());
  if (candidate == candidates_.end()) return nullptr;
  const auto found = results_.find({candidate->first, candidate->second.scheme});
  if (found == results_.end()) return nullptr;
  const std::optional<CompressedWeight>& result = found->second.result.weight;
  return result ? &*result : nullptr;
}

void FittedWeights::fit(const Candidate& candidate, const std::optional<Objective>& objective,
                        std::string_view reason) {
  EncoderResult result =
      WeightEncoder(pool_).encode(candidate.weight, candidate.scheme, {}, objective);
  if (std::optional<CompressedWeight>& weight = result.weight) {
    weight->data = on_disk(weight->data);
    for (auto* part : {&weight->mask, &weight->tables, &weight->scales, &weight->zero_points}) {
      if (*part) *part = on_disk(**part);
    }
  }
  results_.try_emplace({candidate.weight.identity(), candidate.scheme},
                       EncodedWeight{candidate.weight, std::move(result), objective ? "" : reason});
  done_ += candidate.weight.shape().count();
}

ir::Constant FittedWeights::on_disk(const ir::Constant& part) const {
  const int64_t offset = file_->append(part.tensor().bytes());
  return {part.dtype(), part.shape(),
          [file = file_, offset, dtype = part.dtype(), shape = part.shape()] {
            Tensor contents(dtype, shape);
            file->read(offset, contents.mutable_bytes());
            return contents;
          }};
}

}  // namespace russet::optimize
