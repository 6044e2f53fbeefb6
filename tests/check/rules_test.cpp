// Each rule on a model that triggers it and on a near miss, and each rewrite against the original.

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <iterator>
#include <set>

#include "api/checked_output.h"
#include "check/agreement.h"
#include "check/repair.h"
#include "check/rule_cases.h"
#include "formats/model_file.h"
#include "formats/package_writer.h"
#include "ops/registry.h"
#include "support/sessions.h"
#include "support/temp_folder.h"

namespace russet::rules {
namespace {

std::vector<Finding> findings_of(const Case& of, const ir::Model& model, const Sample& sample) {
  analysis::BadValueSearch search(model,
                                  test::on_cpu({.threads = 1, .precision = Precision::strict}));
  const bool runs = !sample.inputs.empty() && of.rule != "op-too-new";
  if (runs) search.run(sample, {}, {});
  std::vector<Finding> findings;
  for (const Hit& hit : Checker({.target = of.target}).find(model, runs ? &search : nullptr)) {
    if (hit.finding.rule == of.rule) findings.push_back(hit.finding);
  }
  return findings;
}

Tensor result_of(const ir::Model& model, const Sample& sample) {
  analysis::SampleRunner runner(model, test::on_cpu({.threads = 1, .precision = Precision::fp32}));
  return std::get<Tensor>(runner.run(sample, nullptr, {}, {}).begin()->second.begin()->second);
}

TEST(Rules, EachMatchesItsTriggerAndNotItsNearMiss) {
  std::set<std::string> tested;
  for (const Case& each : all_cases()) {
    tested.insert(each.rule);
    for (const bool triggers : {true, false}) {
      SCOPED_TRACE(each.rule + (triggers ? ", trigger" : ", near miss"));
      Draft draft(each.opset);
      EXPECT_NO_THROW({
        const ir::Model model = each.build(draft, triggers);
        EXPECT_EQ(findings_of(each, model, draft.sample).empty(), !triggers);
      });
    }
  }
  for (const Rule* rule : all_rules())
    EXPECT_TRUE(tested.contains(std::string(rule->id))) << rule->id;
}

TEST(Rules, EachOfTheValidatorsIsBrokenAlone) {
  for (const Case& each : validation_cases()) {
    for (const bool triggers : {true, false}) {
      Draft draft;
      std::set<std::string> broken;
      for (const Finding& it :
           Checker::load_failures(each.build(draft, triggers), Level::warning)) {
        broken.insert(it.rule);
      }
      EXPECT_EQ(broken, triggers ? std::set{each.rule} : std::set<std::string>()) << each.rule;
    }
  }
}

void expect_equal_results(const Case& each) {
  Draft draft(each.opset);
  const ir::Model original = each.build(draft, true);
  ir::Model repaired = original;
  const RepairOptions options{Confidence::low, {&draft.sample, 1}, test::on_cpu({.threads = 1})};
  ASSERT_EQ(repair(repaired, Checker({}), options).changed.at(0).finding.rule, each.rule);

  const test::TempFolder folder;
  formats::write_package(repaired, folder.path());
  repaired = formats::read_model(folder.path());
  EXPECT_TRUE(findings_of(each, repaired, draft.sample).empty());
  EXPECT_TRUE(Checker::load_failures(repaired, Level::warning).empty());
  EXPECT_TRUE(repair(repaired, Checker({}), options).changed.empty());

  const Tensor result = result_of(repaired, draft.sample);
  const Tensor before = result_of(original, draft.sample);
  EXPECT_EQ(result.shape(), before.shape());
  const std::vector<double> actual = test::elements(result);
  const std::vector<double> expected =
      each.expected.empty() ? test::elements(before) : each.expected;
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_NEAR(actual[i], expected[i], each.tolerance);
}

TEST(Rules, EachRewriteKeepsTheResultsAndIsDoneOnce) {
  for (const Rule* rule : all_rules()) {
    if (!rule->rewrite_op && !rule->rewrite_stage && rule->id != kOverflowRule) continue;
    for (const Case& each : all_cases()) {
      SCOPED_TRACE(each.rule);
      if (each.rule != rule->id) continue;
      EXPECT_NO_THROW(expect_equal_results(each));
    }
  }
}

/// The first cell of each row in a page's section "Rules".
std::set<std::string> rules_listed_in(const char* path) {
  std::set<std::string> listed;
  std::ifstream page(path);
  bool in_section = false;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("## ")) in_section = line == "## Rules";
    if (in_section && line.starts_with("| `")) listed.insert(line.substr(3, line.find('`', 3) - 3));
  }
  return listed;
}

TEST(Rules, TheManualAndTheEvidenceListEachAndNoOther) {
  std::set<std::string> ids;
  for (const Rule* rule : all_rules()) EXPECT_TRUE(ids.emplace(rule->id).second) << rule->id;
  EXPECT_EQ(rules_listed_in("docs/checking.md"), ids);
  EXPECT_EQ(rules_listed_in("src/check/README.md"), ids);
}

TEST(Rules, PassOverOpsThatAreUnknownOrMalformed) {
  Draft m;
  const ValueId x = m.input(fp16, {2});
  for (const ops::Definition& definition : ops::all_definitions()) {
    m->typed_op(definition.name, {}, {fp16, {}});
    m->append({std::string(definition.name), "", {{"x", {x}}}});
    Inputs inputs;
    for (const auto& parameter : definition.parameters)
      inputs.push_back({std::string(parameter.name), {x}});
    m->typed_op(definition.name, inputs, {fp16, {}});
  }
  ir::Model model = m.finish({m->typed_op("custom_layer", {{"x", {x}}}, {fp16, {2}})});
  EXPECT_NO_THROW(repair(model, Checker({}), {.min_confidence = Confidence::low}));
}

TEST(Agreement, RefusesOnlyWhereTheOriginalWasSound) {
  const auto agreement = [](std::string_view before, std::string_view after, const Tensor& x) {
    Draft a;
    Draft b;
    const auto build = [&](Draft& m, std::string_view type) {
      return m.finish({m->op(type, {{"x", {m.input(x)}}}, "y")});
    };
    const ir::Model original = build(a, before);
    return require_agreement(original, build(b, after), {&a.sample, 1},
                             test::on_cpu({.threads = 1}), {})
        .samples;
  };
  EXPECT_EQ(agreement("relu", "abs", halves({1, 2})), 1);
  EXPECT_THROW(agreement("relu", "abs", halves({1, -0.25F})), Error);
  EXPECT_EQ(agreement("sqrt", "abs", halves({1, -2})), 1);
  EXPECT_THROW(agreement("abs", "sqrt", halves({1, -2})), Error);
  EXPECT_THROW(agreement("abs", "identity", Tensor::of({2}, {1'000'000, -1})), Error);
}

TEST(CheckedOutput, RefusesAFailureUnlessTheOriginalHadIt) {
  Draft sound;
  Draft failing;
  ir::Model result = padded(failing, "reflect", {1, 1, 1, 1, 1, 1});
  const test::TempFolder originals[2];
  formats::write_package(relu(sound), originals[0].path());
  formats::write_package(result, originals[1].path());
  result.path = originals[0].path();
  EXPECT_THROW(write_checked_package(result, test::TempFolder().path(), {}), Error);
  result.path = originals[1].path();
  EXPECT_NO_THROW(write_checked_package(result, test::TempFolder().path(), {}));
}

TEST(CheckedOutput, InheritsAViolationOnlyOnRequest) {
  constexpr Violations kInherit = Violations::may_inherit;
  Draft sound;
  Draft failing;
  ir::Model result = stateful(failing, fp32, 32);
  const test::TempFolder originals[2];
  formats::write_package(relu(sound), originals[0].path());
  formats::write_package(result, originals[1].path());
  result.path = originals[0].path();
  EXPECT_THROW(write_checked_package(result, test::TempFolder().path(), {}, kInherit), Error);
  result.path = originals[1].path();
  EXPECT_NO_THROW(write_checked_package(result, test::TempFolder().path(), {}, kInherit));
  EXPECT_THROW(write_checked_package(result, test::TempFolder().path(), {}), Error);
  EXPECT_THROW(require_valid_when_written(result), Error);
}

}  // namespace
}  // namespace russet::rules
