#include <gtest/gtest.h>

#include "runtime/session.h"
#include "support/expect_error.h"
#include "support/sessions.h"
#include "support/test_model.h"

namespace russet::runtime {
namespace {

using test::elements;
using test::TestModel;
using Values = std::vector<double>;
using ValueIds = std::vector<ir::ValueId>;
const ir::Type kInteger{DType::int32};

/// A block with integer inputs, whose ops and outputs `build` gives.
ir::Block make_block(TestModel& m, int inputs, FunctionRef<ValueIds(const ValueIds&)> build) {
  ir::Block block;
  for (int i = 0; i < inputs; ++i) block.inputs.push_back(m->value("variable", kInteger));
  m->append_to(block.operations);
  block.outputs = build(block.inputs);
  m->append_to(m->function().body.operations);
  return block;
}

ir::ValueId binary(TestModel& m, std::string_view op, ir::ValueId x, ir::ValueId y) {
  return m->op(op, {{"x", {x}}, {"y", {y}}});
}

/// Euclid's algorithm, whose loop hands one variable on as the other.
ir::Model greatest_common_divisor() {
  TestModel m;
  const ValueIds start = {m->input("a", kInteger), m->input("b", kInteger)};
  const ValueIds end = {m->value("gcd", kInteger), m->value("zero", kInteger)};
  const ir::Block condition = make_block(m, 2, [&](const ValueIds& v) {
    return ValueIds{binary(m, "not_equal", v[1], m->integer(0))};
  });
  const ir::Block body = make_block(m, 2, [&](const ValueIds& v) {
    return ValueIds{v[1], binary(m, "mod", v[0], v[1])};
  });
  m->append({"while_loop", "loop", {{"loop_vars", start}}, end, {condition, body}});
  return m.finish({end[0]});
}

TEST(ControlFlow, ALoopRunsUntilItsConditionFails) {
  const ir::Model model = greatest_common_divisor();
  const Session session(model, test::on_cpu());
  EXPECT_EQ(elements(session.run({{"a", 1071L}, {"b", 462L}}).at("gcd")), Values{21});
  EXPECT_EQ(elements(session.run({{"a", 5L}, {"b", 0L}}).at("gcd")), Values{5});
}

TEST(ControlFlow, ALoopCanBeCancelled) {
  const ir::Model model = greatest_common_divisor();
  const ProgressCallback stop = [](const Progress&) { return false; };
  EXPECT_TRUE(test::throws(ErrorCode::cancelled, {}, [&] {
    Session(model, test::on_cpu()).run({{"a", 1071L}, {"b", 462L}}, {.progress = &stop});
  }));
}

TEST(ControlFlow, AShapeMayDependOnAComputedValue) {
  TestModel m;
  const auto end = binary(m, "add", m->input("n", kInteger), m->integer(1));
  const auto range = m->typed_op(
      "range_1d", {{"start", {m->integer(0)}}, {"end", {end}}, {"step", {m->integer(1)}}},
      {DType::int32, {Shape::kUnknown}}, "range");
  const ir::Model model = m.finish({range});
  const Session session(model, test::on_cpu());
  EXPECT_EQ(elements(session.run({{"n", 2L}}).at("range")), (Values{0, 1, 2}));
  EXPECT_EQ(elements(session.run({{"n", 0L}}).at("range")), Values{0});
}

/// Adds positive inputs to a state, in one branch of a cond, and looks the total up in a table.
ir::Model running_total() {
  TestModel m;
  const auto x = m->input("x", kInteger);
  const auto state = m->input("total", {DType::int32, {}, ir::TypeKind::state});
  const auto read = [&] { return m->typed_op("read_state", {{"input", {state}}}, kInteger); };
  const auto positive = binary(m, "greater", x, m->integer(0));
  const ir::Block add = make_block(m, 0, [&](const ValueIds&) {
    const auto sum = binary(m, "add", read(), x);
    m->append({"write_state", "write", {{"input", {state}}, {"data", {sum}}}});
    return ValueIds{sum};
  });
  const ir::Block skip = make_block(m, 0, [&](const ValueIds&) { return ValueIds{m->integer(0)}; });
  m->append({"cond", "cond", {{"pred", {positive}}}, {m->value("unused", kInteger)}, {add, skip}});
  const auto table = m->integers({0, 10, 20, 30, 40});
  return m.finish({m->op("gather", {{"x", {table}}, {"indices", {read()}}}, "y")});
}

TEST(State, CarriesOverAndSurvivesAFailedRun) {
  const ir::Model model = running_total();
  const Session session(model, test::on_cpu());
  States states = session.make_states();
  const auto run = [&](int64_t x) { return elements(session.run({{"x", x}}, {&states}).at("y")); };
  EXPECT_EQ(run(1), Values{10});
  EXPECT_EQ(run(-5), Values{10});
  EXPECT_THROW(run(100), Error);
  EXPECT_EQ(run(2), Values{30});
}

TEST(State, MustBeGiven) {
  const ir::Model model = running_total();
  EXPECT_TRUE(test::throws(ErrorCode::bad_argument, {"make_state"}, [&] {
    Session(model, test::on_cpu()).run({{"x", 1L}});
  }));
}

}  // namespace
}  // namespace russet::runtime
