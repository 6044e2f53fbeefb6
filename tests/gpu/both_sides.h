#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "runtime/session.h"
#include "support/sessions.h"
#include "support/test_model.h"

namespace russet::test {

inline runtime::SessionOptions on_gpu(Precision precision = Precision::typed) {
  return api::open_backend({.threads = 1, .precision = precision, .device = "gpu"});
}

/// The processor's outputs are the reference. `tolerance` is a share of each one's largest value.
inline void expect_alike(const Features& found, const Features& expected, double tolerance) {
  for (const auto& [name, feature] : expected) {
    const std::vector<double> wanted = elements(feature);
    const std::vector<double> got = elements(found.at(name));
    ASSERT_EQ(got.size(), wanted.size()) << name;
    const auto [least, most] = std::ranges::minmax(wanted);
    const double bound = tolerance * std::max(-least, most);
    for (size_t i = 0; i < got.size(); ++i)
      ASSERT_NEAR(got[i], wanted[i], bound) << name << '[' << i << ']';
  }
}

/// Also expects that the model crosses to the device and back once, and leaves no op behind.
inline void expect_alike_on_gpu(const ir::Model& model, const Features& inputs, double tolerance,
                                Precision precision = Precision::typed) {
  const runtime::Session gpu(model, on_gpu(precision));
  expect_alike(gpu.run(inputs),
               runtime::Session(model, on_cpu({.threads = 1, .precision = precision})).run(inputs),
               tolerance);
  int crossings = 0;
  const backend::Profiler profiler = [&](const backend::StepTime& step) {
    using enum backend::StepTime::Site;
    if (step.site == to_device || step.site == to_host) ++crossings;
    if (step.site == processor && step.op != nullptr)
      ADD_FAILURE() << step.op->type << " ran on the processor";
  };
  gpu.run(inputs, {.profiler = &profiler});
  EXPECT_EQ(crossings, 2);
}

}  // namespace russet::test
