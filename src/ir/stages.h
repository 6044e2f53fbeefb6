#pragma once

#include <string>

#include "base/function_ref.h"
#include "ir/model.h"

namespace russet::ir {

/// Visits a model and then, if it is a pipeline, each of its stages. The whole has an empty
/// `label`.
void for_each_stage(const Model& model,
                    FunctionRef<void(const std::string& label, const Model&)> visit);
void edit_each_stage(Model& model, FunctionRef<void(const std::string& label, Model&)> edit);

/// Visits every function of a model, through all the stages of a pipeline. `label` tells them
/// apart: it is a function's name or "stage 2", and empty if the model is one plain program.
void for_each_function(const Model& model,
                       FunctionRef<void(const std::string& label, const Function&)> visit);
void edit_each_function(Model& model, FunctionRef<void(const std::string& label, Function&)> edit);

/// One of a model's interfaces. A pipeline's own description leaves out its stages' states, and
/// this adds them.
Interface with_states_of_stages(const Model& model, Interface interface);

/// Leaves a pipeline with the stage numbered `first`, from 1, and those after it. It then takes
/// what they read from outside, and gives those of its outputs that they make.
void drop_stages_before(Model& model, int first);

/// The model's specification version, or that of its newest opset or stage if that is higher.
int version_for_contents(const Model& model);

/// Throws, naming the kind of model, unless it has a function. `action` is a verb, for the message.
void require_program(const Model& model, std::string_view action);

}  // namespace russet::ir
