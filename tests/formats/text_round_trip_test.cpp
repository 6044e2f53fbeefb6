#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "base/paths.h"
#include "data/made_up.h"
#include "formats/mil_text/mil_text.h"
#include "formats/model_file.h"
#include "ir/stages.h"
#include "runtime/session.h"
#include "support/example.h"
#include "support/outputs.h"
#include "support/scoped_limit.h"
#include "support/sessions.h"

namespace russet::test {
namespace {

/// The bits of the outputs of two runs, so that state counts too, or else why there are none.
std::string results_of(const ir::Model& model, const Interface& interface, int& runs) {
  try {
    const runtime::Session session(model,
                                   test::on_cpu({.threads = 1, .function = interface.function}));
    runtime::States states = session.make_states();
    std::string bits;
    for (const uint32_t seed : {1, 2}) {
      bits += bits_of(session.run(data::made_up_inputs(interface, seed), {.states = &states}));
    }
    ++runs;
    return bits;
  } catch (const Error& error) {
    return error.message();
  }
}

/// Returns how many of the file's functions ran, both before and after.
int expect_same_results(const std::string& path) {
  formats::Contents contents;
  try {
    contents = formats::read_contents(path);
  } catch (const Error&) {
    return 0;  // Many tests are about damaged models.
  }
  // Only the weights of a plain package are left in their file.
  const bool in_place = path.ends_with(".mlpackage") && is_folder(path);
  if (!in_place) contents.origins.clear();

  int runs = 0;
  for (const formats::Contents::Part& part : contents.parts) {
    ir::Model again = part.model;
    ir::edit_each_stage(again, [&](const std::string&, ir::Model& stage) {
      auto* program = std::get_if<ir::Program>(&stage.body);
      if (program == nullptr) return;
      formats::WeightReader weights(formats::ModelFolder(in_place ? path : "."),
                                    "Data/com.apple.CoreML");
      *program =
          formats::parse_program(formats::print_program(*program, contents.origins), weights);
    });
    for (const Interface& interface : part.model.description.interfaces) {
      EXPECT_TRUE(results_of(again, interface, runs) == results_of(part.model, interface, runs))
          << path;
    }
  }
  return runs / 2;
}

// scripts/test has RUSSET_KEPT_FILES name a folder with every model that the Python tests made.
TEST(MilText, EveryModelOfTheTestsGivesTheSameResultsWhenItIsReadBack) {
  const ScopedLimit loops(Limit::loop_iterations, 1000);
  std::vector<std::string> folders = {"tests/formats/files"};
  if (const char* kept = std::getenv("RUSSET_KEPT_FILES")) folders.emplace_back(kept);
  EXPECT_EQ(expect_same_results(kDigits), 1);
  for (const std::string& folder : folders) {
    int functions = 0;
    for (const std::string& name : list_folder(folder)) {
      functions += expect_same_results(fmt::format("{}/{}", folder, name));
    }
    EXPECT_GT(functions, 0) << folder;
    std::cout << functions << " functions in " << folder << " ran from their text\n";
  }
}

}  // namespace
}  // namespace russet::test
