#include "check/checker.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "base/suggest.h"
#include "ir/stages.h"
#include "ops/registry.h"

namespace russet::rules {
namespace {

int version_of_target(const std::string& target) {
  constexpr int kNewest = static_cast<int>(ir::Opset::ios26);
  if (target.empty()) return kNewest;
  std::vector<std::string_view> names;
  for (int version = 1; version <= kNewest; ++version) {
    if (names.emplace_back(ir::minimum_os(version)) == target) return version;
  }
  fail(ErrorCode::bad_argument, "there is no target '{}'; {}", target, suggest(target, names));
}

Level level_of(const Rule& rule, const Match& match) {
  const bool fails = rule.severity == Severity::will_not_load;
  if (match.proven || (fails && match.confidence == Confidence::high)) return Level::error;
  const bool slow = rule.severity == Severity::leaves_neural_engine;
  return slow || match.confidence == Confidence::low ? Level::note : Level::warning;
}

Finding finding_of(const Rule& rule, const Match& match, const std::string& label) {
  Finding finding{.rule = std::string(rule.id),
                  .level = level_of(rule, match),
                  .severity = rule.severity,
                  .confidence = match.confidence,
                  .function = label,
                  .cause = match.cause,
                  .remedy = std::string(rule.remedy)};
  if (match.seen) {
    finding.sample = match.seen->sample;
    finding.value = match.seen->value;
  }
  return finding;
}

MaybeMatch try_rule(const Rule& rule, const Site& site) {
  try {
    return rule.match_op(site);
  } catch (const Error& error) {
    // The op lacks the form that this rule expects. Other rules may still match it.
    if (error.code() != ErrorCode::bad_model) throw;
    return {};
  }
}

/// Whether rules can read the op: its opset defines it, and it has outputs if it should.
bool is_readable(const ir::Function& function, const ir::Operation& op) {
  return ops::find_definition(op.type, function.opset) != nullptr &&
         op.outputs.empty() == (op.type == "write_state");
}

}  // namespace

std::vector<const Rule*> all_rules() {
  std::vector<const Rule*> rules;
  for (const auto rows : {description_rules, interface_rules, body_rules, op_rules, shape_rules,
                          number_rules, index_rules, reported_rules, speed_rules}) {
    for (const Rule& rule : rows()) rules.push_back(&rule);
  }
  return rules;
}

Checker::Checker(const CheckOptions& options)
    : target_(version_of_target(options.target)), rules_(all_rules()) {
  std::vector<std::string_view> ids;
  for (const Rule* rule : rules_) ids.push_back(rule->id);
  for (const std::string& id : options.silence) {
    if (std::find(ids.begin(), ids.end(), id) == ids.end()) {
      fail(ErrorCode::bad_argument, "there is no rule '{}'; {}", id, suggest(id, ids));
    }
    std::erase_if(rules_, [&](const Rule* rule) { return rule->id == id; });
  }
}

std::vector<Hit> Checker::find_in_stages(const ir::Model& model) const {
  std::vector<Hit> hits;
  ir::for_each_stage(model, [&](const std::string& label, const ir::Model& stage) {
    for (const Rule* rule : rules_) {
      if (rule->match_stage == nullptr) continue;
      for (const Match& match : rule->match_stage({stage, target_})) {
        hits.push_back({finding_of(*rule, match, label), rule, nullptr});
      }
    }
  });
  return hits;
}

std::vector<Hit> Checker::find(const ir::Model& model, const analysis::BadValueLog* search) const {
  std::vector<Hit> hits = find_in_stages(model);
  std::set<const ir::Function*> on_device;
  ir::for_each_stage(model, [&](const std::string&, const ir::Model& stage) {
    for (const ir::Function& each : Stage{stage, target_}.functions()) on_device.insert(&each);
  });
  ir::for_each_function(model, [&](const std::string& label, const ir::Function& function) {
    const Graph graph(function, search);
    ir::for_each_op(function.body, [&](const ir::Operation& op) {
      if (!is_readable(function, op)) return;
      const Site site(graph, op);
      for (const Rule* rule : rules_) {
        const MaybeMatch match = rule->match_op != nullptr ? try_rule(*rule, site) : std::nullopt;
        // A device runs a NeuralNetwork, not its lowered ops, so only faults that a sample proves
        // apply.
        if (!match || !(on_device.contains(&function) || match->proven)) continue;
        Finding finding = finding_of(*rule, *match, label);
        finding.op_type = op.type;
        finding.op = op.outputs.empty() ? op.name : function[op.outputs[0]].name;
        if (op.name != finding.op) finding.source = op.name;
        hits.push_back({std::move(finding), rule, &op});
      }
    });
  });
  std::stable_sort(hits.begin(), hits.end(),
                   [](const Hit& a, const Hit& b) { return a.finding.level > b.finding.level; });
  return hits;
}

std::vector<Finding> Checker::load_failures(const ir::Model& model, Level level) {
  Checker checker({});
  std::erase_if(checker.rules_,
                [](const Rule* rule) { return rule->severity != Severity::will_not_load; });
  std::vector<Finding> findings;
  for (Hit& hit : checker.find(model, nullptr)) {
    if (hit.finding.level >= level) findings.push_back(std::move(hit.finding));
  }
  return findings;
}

std::vector<Finding> Checker::violations(const ir::Model& model) {
  Checker checker({});
  checker.target_ = std::numeric_limits<int>::max();
  std::vector<Finding> findings;
  for (Hit& hit : checker.find_in_stages(model)) {
    if (hit.finding.level == Level::error) findings.push_back(std::move(hit.finding));
  }
  return findings;
}

}  // namespace russet::rules
