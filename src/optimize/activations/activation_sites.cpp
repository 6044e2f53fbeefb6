#include "optimize/activations/activation_sites.h"

#include <algorithm>

#include "ops/call.h"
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

/// Whether the value is only moved about before it is returned or ranked, as logits are. Closing
/// the pattern there would put its rounding straight into the model's answer.
bool is_answer(const ir::UseDef& uses, ir::ValueId value) {
  std::vector<ir::ValueId> waiting = {value};
  std::set<ir::ValueId> seen;
  while (!waiting.empty()) {
    const ir::ValueId next = waiting.back();
    waiting.pop_back();
    if (!seen.insert(next).second) continue;
    if (uses.is_returned(next)) return true;
    for (const ir::Operation* reader : uses.consumers(next)) {
      const ops::Traits& traits = ops::traits_of(*reader);
      if (traits.ranks) return true;
      if (!traits.passes_on && !traits.concatenates) continue;
      waiting.insert(waiting.end(), reader->outputs.begin(), reader->outputs.end());
    }
  }
  return false;
}

/// Such a value may hold parts of unlike sizes, as a detector's boxes and scores are.
bool is_concatenated(const ir::UseDef& uses, ir::ValueId value) {
  const ir::Operation* maker = uses.producer(value);
  while (maker != nullptr && ops::traits_of(*maker).passes_on && maker->find("x") != nullptr) {
    maker = uses.producer(maker->input("x"));
  }
  return maker != nullptr && ops::traits_of(*maker).concatenates;
}

/// Marks the layers whose results no op on integers reads.
void mark_closing(std::vector<ActivationSite>& sites, const ir::UseDef& uses) {
  std::set<const ir::Operation*> in_float;
  for (const ActivationSite& site : sites) {
    if (site.is_in_float_unasked()) in_float.insert(site.op);
  }
  for (ActivationSite& site : sites) {
    if (!site.result || !ops::traits_of(*site.op).is_dense_layer()) continue;
    site.only_closes |= std::ranges::all_of(uses.consumers(*site.result), [&](const auto* reader) {
      return in_float.contains(reader);
    });
  }
}

std::vector<ActivationSite> sites_by(const ir::Function& function, const Recipe& recipe,
                                     bool closes_layers) {
  Recipe changed{.activations = recipe.activations, .methods = recipe.methods};
  changed.methods.closes_layers = closes_layers;
  return find_activation_sites(function, ir::UseDef(function), changed);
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

ir::ValueId result_of(const ir::UseDef& uses, const ir::Operation& op) {
  const ir::ValueId value = op.outputs[0];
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

    const ir::ValueId result = result_of(uses, op);
    // Attention masks and a transformer's residual stream are sums of this kind. Eight bits ruin
    // both, and the samples need not show it: an unpadded text has a mask of zeros.
    const bool closes_layers = recipe.methods.closes_layers;
    const auto mixes = [&](ir::ValueId input) { return is_concatenated(uses, input); };
    const bool ends_model =
        is_only_returned(uses, result) && !(closes_layers && std::ranges::any_of(inputs, mixes));
    const bool wanted_in_float =
        is_sum(op) && !chosen.quantize_any_sum && !feeds_layer[result] && !ends_model;
    if (!chosen.quantize) {
      site.skipped_because = chosen.does_harm ? "it loses too much in int8" : kSkippedBySettings;
    } else if (wanted_in_float) {
      site.skipped_because = "the sum goes on in float";
    } else {
      site.inputs = std::move(inputs);
      const bool only_if_read_by_layer = closes_layers || ops::traits_of(op).may_give_scores;
      site.only_closes =
          closes_layers && ops::traits_of(op).is_dense_layer() && !feeds_layer[result] &&
          !(recipe.open_results && recipe.open_results->contains(name_of(function, op))) &&
          (precedes_layer[result] || !is_answer(uses, result));
      if (site.only_closes || (only_if_read_by_layer ? feeds_layer : precedes_layer)[result]) {
        site.result = result;
      }
    }
  });
  if (recipe.methods.closes_layers) mark_closing(sites, uses);
  return sites;
}

// Every method watches the same values, so saved statistics give the same bytes as fresh ones.

std::set<ir::ValueId> activations_to_watch(const ir::Function& function, const Recipe& recipe) {
  std::set<ir::ValueId> values;
  for (const ActivationSite& site : sites_by(function, recipe, false)) {
    values.insert(site.inputs.begin(), site.inputs.end());
    if (site.result) values.insert(*site.result);
  }
  return values;
}

std::set<ir::ValueId> last_results_to_watch(const ir::Function& function, const Recipe& recipe) {
  const std::set<ir::ValueId> watched = activations_to_watch(function, recipe);
  std::set<ir::ValueId> values;
  for (const ActivationSite& site : sites_by(function, recipe, true)) {
    if (site.result && !watched.contains(*site.result)) values.insert(*site.result);
  }
  return values;
}

analysis::ChannelAxes axes_of_results(const ir::Function& function, const Recipe& recipe) {
  const ops::Scope scope(function);
  analysis::ChannelAxes axes;
  for (const ActivationSite& site : sites_by(function, recipe, true)) {
    const ops::Traits& traits = ops::traits_of(*site.op);
    if (!site.result || !traits.is_dense_layer()) continue;
    const ir::Type& type = function[*site.result].type;
    const int axis = traits.channel_axis(ops::Call(scope, *site.op)).value_or(-1);
    if (type.ranked && axis >= 0 && axis < type.shape.rank() && type.shape[axis] > 0) {
      axes[*site.result] = axis;
    }
  }
  return axes;
}

}  // namespace russet::optimize
