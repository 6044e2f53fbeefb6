#include "optimize/activations/activation_sites.h"

#include <algorithm>

#include "ops/storage.h"
#include "ops/traits.h"
#include "optimize/recipe/outcomes.h"

namespace russet::optimize {
namespace {

bool is_layer(const ir::Operation& op, const Recipe& recipe) {
  const ops::IntegerForm form = ops::traits_of(op).integer_form;
  return form == ops::IntegerForm::layer ||
         (form == ops::IntegerForm::product && recipe.methods.all_products);
}

bool is_sum(const ir::Operation& op) {
  return ops::traits_of(op).integer_form == ops::IntegerForm::sum;
}

/// For each value, whether it reaches a layer by way of ops that `passes` accepts.
std::vector<bool> reaches_a_layer(const ir::Function& function, const Recipe& recipe,
                                  FunctionRef<bool(const ir::Operation&)> passes) {
  std::vector<const ir::Operation*> ops;
  ir::for_each_op(function.body, [&](const ir::Operation& op) { ops.push_back(&op); });
  std::vector<bool> reaches(function.values.size());
  std::reverse(ops.begin(), ops.end());
  for (const ir::Operation* next : ops) {
    const ir::Operation& op = *next;
    const bool leads_on = std::any_of(op.outputs.begin(), op.outputs.end(),
                                      [&](ir::ValueId output) -> bool { return reaches[output]; });
    if (is_layer(op, recipe) || (leads_on && passes(op))) {
      ir::for_each_use(op, [&](ir::ValueId input) { reaches[input] = true; });
    }
  }
  return reaches;
}

ir::ValueId after_fused_activation(const ir::UseDef& uses, ir::ValueId value) {
  const auto readers = uses.consumers(value);
  const bool fuses = readers.size() == 1 && !uses.is_returned(value) &&
                     ops::traits_of(*readers[0]).fuses_after_integers &&
                     !readers[0]->outputs.empty();
  return fuses ? readers[0]->outputs[0] : value;
}

bool is_only_returned(const ir::UseDef& uses, ir::ValueId value) {
  const auto readers = uses.consumers(value);
  return std::all_of(readers.begin(), readers.end(), [&](const ir::Operation* reader) {
    return ops::traits_of(*reader).copies && uses.consumers(reader->outputs.at(0)).empty();
  });
}

/// Empty unless the op is of a kind to quantize and all its data inputs can be.
std::vector<ir::ValueId> quantizable_inputs(const ir::Function& function, const ir::UseDef& uses,
                                            const ir::Operation& op, const Recipe& recipe) {
  if (op.outputs.empty() || (!is_layer(op, recipe) && !is_sum(op))) return {};
  std::vector<ir::ValueId> inputs;
  for (const std::string_view operand : ops::traits_of(op).operands)
    inputs.push_back(op.input(operand));
  // A stored operand of a product is its weight.
  if (!is_sum(op)) {
    std::erase_if(inputs, [&](ir::ValueId input) { return ops::is_stored(function, uses, input); });
  }
  for (const ir::ValueId input : inputs) {
    const ir::Type& type = function[input].type;
    const bool scalar = type.ranked && type.shape.rank() == 0;
    if (!type.is_float_tensor() || scalar || ops::is_stored(function, uses, input)) return {};
  }
  return inputs;
}

}  // namespace

std::vector<ActivationSite> find_activation_sites(const ir::Function& function,
                                                  const ir::UseDef& uses, const Recipe& recipe) {
  const std::vector<bool> precedes_layer =
      reaches_a_layer(function, recipe, [](const ir::Operation&) { return true; });
  const std::vector<bool> feeds_layer =
      reaches_a_layer(function, recipe,
                      [](const ir::Operation& op) { return ops::traits_of(op).keeps_error_small; });

  std::vector<ActivationSite> sites;
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    std::vector<ir::ValueId> inputs = quantizable_inputs(function, uses, op, recipe);
    if (inputs.empty()) return;
    const ActivationRecipe& chosen = for_op(recipe.activations, function, op);
    ActivationSite& site = sites.emplace_back(ActivationSite{&op, chosen});
    std::erase_if(inputs, [&](ir::ValueId input) { return ops::is_dequantized(uses, input); });
    if (inputs.empty()) return;

    const ir::ValueId result = after_fused_activation(uses, op.outputs[0]);
    // Attention masks and a transformer's residual stream are sums of this kind. Eight bits ruin
    // both, and the samples need not show it: an unpadded text has a mask of zeros.
    const bool wanted_in_float = is_sum(op) && !chosen.quantize_any_sum && !feeds_layer[result] &&
                                 !is_only_returned(uses, result);
    if (!chosen.quantize) {
      site.skipped_because = kSkippedBySettings;
    } else if (wanted_in_float) {
      site.skipped_because = "the sum goes on in float";
    } else {
      site.inputs = std::move(inputs);
      const bool only_if_read_by_layer =
          recipe.methods.float_results || ops::traits_of(op).may_give_scores;
      if ((only_if_read_by_layer ? feeds_layer : precedes_layer)[result]) site.result = result;
    }
  });
  return sites;
}

std::set<ir::ValueId> activations_to_watch(const ir::Function& function, const Recipe& recipe) {
  // Every method watches the same values, so saved statistics give the same bytes as fresh ones.
  Recipe widest{.activations = recipe.activations, .methods = recipe.methods};
  widest.methods.float_results = false;
  std::set<ir::ValueId> values;
  const ir::UseDef uses(function);
  for (const ActivationSite& site : find_activation_sites(function, uses, widest)) {
    values.insert(site.inputs.begin(), site.inputs.end());
    if (site.result) values.insert(*site.result);
  }
  return values;
}

}  // namespace russet::optimize
