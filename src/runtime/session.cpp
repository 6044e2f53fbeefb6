#include "runtime/session.h"

#include <algorithm>
#include <set>

#include "backend/journal.h"
#include "base/fail.h"
#include "base/report_progress.h"
#include "classic/columns.h"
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
  } else if (const auto* linked = std::get_if<ir::LinkedModel>(&model.body)) {
    for_each_function(*linked->target, linked->target->description.interface_of({}), visit);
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

/// As many as keep the widest feature of any stage to a few megabytes.
int64_t rows_at_once(const ir::Model& model) {
  constexpr int64_t kMostNumbers = 1 << 19;
  constexpr int64_t kMostRows = 4096;
  int64_t widest = 1;
  ir::for_each_stage(model, [&](const std::string&, const ir::Model& stage) {
    const Interface& interface = stage.description.interface_of({});
    for (const auto* features : {&interface.inputs, &interface.outputs}) {
      for (const FeatureDescription& feature : *features) {
        if (feature.shape.is_fixed()) widest = std::max(widest, feature.shape.count());
      }
    }
  });
  return std::clamp<int64_t>(kMostNumbers / widest, 1, kMostRows);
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
    journal->use_mirrors(context.states != nullptr ? &context.states->mirrors() : nullptr);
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

  /// If several rows fail together, they run alone, so that the error can name the first.
  Batch run_rows(const Batch& inputs, int64_t begin, int64_t end, const RunContext& context) {
    Batch part;
    for (const auto& [name, column] : inputs)
      part.emplace(name, classic::slice(column, begin, end));
    try {
      return stage->run_batch(part, end - begin, context);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::bad_data) throw;
      if (end - begin == 1) {
        throw Error(error.code(), fmt::format("row {}: {}", begin, error.message()), error.place());
      }
      for (int64_t row = begin; row < end; ++row) run_rows(inputs, row, row + 1, context);
      throw;
    }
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
      states.edit().try_emplace(function[id].name,
                                backend::state_dtype(type.dtype, impl_->precision), type.shape);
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

Batch Session::run_batch(const Batch& inputs, const RunContext& context) const {
  return at_place(impl_->place, [&] {
    for (const auto& input : inputs) impl_->stage->input_names().index_of(input.first);
    const int64_t rows = classic::rows_in(inputs);
    const int64_t step = rows_at_once(impl_->model);
    std::map<std::string, std::vector<Column>> parts;
    impl_->run_whole_or_not_at_all(context, [&](const RunContext& journaled) {
      for (int64_t begin = 0; begin < rows; begin += step) {
        if (context.progress != nullptr)
          report_progress(*context.progress, {"running", begin, rows});
        for (auto& [name, column] :
             impl_->run_rows(inputs, begin, std::min(begin + step, rows), journaled)) {
          parts[name].push_back(std::move(column));
        }
      }
    });
    Batch outputs;
    for (const FeatureDescription& output : interface().outputs) {
      outputs[output.name] = rows == 0 ? Column() : classic::joined(parts[output.name], output);
    }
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
