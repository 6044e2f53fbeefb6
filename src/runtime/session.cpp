#include "runtime/session.h"

#include <set>

#include "backend/journal.h"
#include "base/fail.h"
#include "ir/stages.h"
#include "runtime/features.h"
#include "runtime/lender.h"
#include "runtime/stage.h"
#include "runtime/state_access.h"
#include "runtime/validate.h"

namespace russet::runtime {
namespace {

/// Visits the functions that run behind an interface: one, or those of a pipeline's stages.
void for_each_function(const ir::Model& model, const Interface& interface,
                       FunctionRef<void(const ir::Function&)> visit) {
  if (const auto* program = std::get_if<ir::Program>(&model.body)) {
    visit(ir::function_of(*program, interface));
  } else if (const auto* pipeline = std::get_if<ir::Pipeline>(&model.body)) {
    for (const ir::Model& stage : pipeline->stages) {
      for_each_function(stage, stage.description.interface_of({}), visit);
    }
  }
}

void refuse_unsupported_ops(const ir::Model& model, const Interface& interface,
                            const backend::Backend& backend) {
  std::set<std::string> types;
  for_each_function(model, interface, [&](const ir::Function& function) {
    for (std::string& type : unsupported_ops(function, backend)) types.insert(std::move(type));
  });
  std::string list;
  for (const std::string& type : types) list += (list.empty() ? "" : ", ") + type;
  if (!types.empty()) {
    fail(ErrorCode::unsupported, "Russet cannot run these ops at {}: {}",
         ir::minimum_os(model.specification_version), list);
  }
}

}  // namespace

struct Session::Impl {
  Impl(const ir::Model& whole, SessionOptions options, const Watch& watch)
      : model(whole),
        interface(
            ir::with_states_of_stages(model, model.description.interface_of(options.function))),
        place{.file = model.path, .function = interface.function},
        backend(options.backend),
        precision(options.precision) {
    at_place(place, [&] {
      model.files.check_unchanged();
      refuse_unsupported_ops(model, interface, *backend);
      if (options.caching) options.caching->model = model.path;
      stage = make_stage(model, interface, {options, watch});
    });
  }

  /// Calls `run` with a context that has a journal. If anything fails, the states are put back.
  void run_whole_or_not_at_all(RunContext context, FunctionRef<void(const RunContext&)> run) {
    model.files.check_unchanged();
    const auto journal = journals.borrow(*backend);
    context.journal = journal.get();
    try {
      run(context);
      model.files.check_unchanged();
    } catch (...) {
      journal->roll_back();
      throw;
    }
    journal->commit();
  }

  const ir::Model& model;
  const Interface interface;
  const Place place;
  const std::shared_ptr<backend::Backend> backend;
  const Precision precision;
  std::unique_ptr<Stage> stage;
  Lender<backend::Journal> journals;
};

Session::Session(const ir::Model& model, const SessionOptions& options, const Watch& watch) {
  at_place({.file = model.path}, [&] { impl_ = std::make_unique<Impl>(model, options, watch); });
}

Session::~Session() = default;

const Interface& Session::interface() const { return impl_->interface; }

States Session::make_states() const {
  States states;
  for_each_function(impl_->model, interface(), [&](const ir::Function& function) {
    for (const ir::ValueId id : states_of(function)) {
      const ir::Type& type = function[id].type;
      states.try_emplace(function[id].name, backend::state_dtype(type.dtype, impl_->precision),
                         type.shape);
    }
  });
  return states;
}

Features Session::run(const Features& inputs, const RunContext& context) const {
  return at_place(impl_->place, [&] {
    for (const auto& input : inputs) impl_->stage->input_names().index_of(input.first);
    Features outputs;
    impl_->run_whole_or_not_at_all(context, [&](const RunContext& journaled) {
      outputs = impl_->stage->run(inputs, journaled);
    });
    return outputs;
  });
}

void Session::run(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                  const RunContext& context) const {
  at_place(impl_->place, [&] {
    for (const InputBuffer& input : inputs) impl_->stage->input_names().index_of(input.name);
    for (const OutputBuffer& output : outputs) impl_->stage->output_names().index_of(output.name);
    impl_->run_whole_or_not_at_all(context, [&](const RunContext& journaled) {
      impl_->stage->run_into(inputs, outputs, journaled);
    });
  });
}

}  // namespace russet::runtime
