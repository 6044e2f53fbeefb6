#include "analysis/sample_runner.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/convert.h"
#include "base/fail.h"
#include "base/report_progress.h"
#include "classic/columns.h"
#include "ir/stages.h"
#include "runtime/features.h"

namespace russet::analysis {
namespace {

bool takes(const Interface& interface, std::string_view name) {
  return std::any_of(interface.inputs.begin(), interface.inputs.end(),
                     [&](const FeatureDescription& input) { return input.name == name; });
}

bool fits(const Features& inputs, const FeatureDescription& description,
          backend::Backend& backend) {
  const auto found = inputs.find(description.name);
  if (found == inputs.end()) return description.optional;
  runtime::Slot slot(backend);
  try {
    runtime::load_input(found->second, {description, description.dtype, false, slot, backend});
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_data) throw;
    return false;
  }
}

/// If the inputs fit no function, the default one is left to say why.
std::vector<const Interface*> functions_for(const Features& inputs, const Description& description,
                                            const runtime::SessionOptions& options) {
  const std::string& chosen = options.function;
  std::vector<const Interface*> fitting;
  if (chosen.empty() && description.interfaces.size() > 1) {
    for (const Interface& interface : description.interfaces) {
      if (std::all_of(interface.inputs.begin(), interface.inputs.end(),
                      [&](const FeatureDescription& input) {
                        return fits(inputs, input, *options.backend);
                      })) {
        fitting.push_back(&interface);
      }
    }
  }
  if (fitting.empty()) fitting.push_back(&description.interface_of(chosen));
  return fitting;
}

/// Drops the inputs that are meant for other functions. Those meant for none stay, to be refused.
Features inputs_for(const Interface& interface, Features inputs, const Description& description) {
  if (description.interfaces.size() == 1) return inputs;
  std::erase_if(inputs, [&](const auto& input) {
    return !takes(interface, input.first) &&
           std::any_of(description.interfaces.begin(), description.interfaces.end(),
                       [&](const Interface& other) { return takes(other, input.first); });
  });
  return inputs;
}

/// The session's states, as copies of those in `carried` that match them, or else zeros.
runtime::States resume(const runtime::Session& session, const runtime::States::Tensors& carried) {
  runtime::States states = session.make_states();
  for (auto& [name, contents] : states.edit()) {
    const auto found = carried.find(name);
    if (found != carried.end() && found->second.shape() == contents.shape()) {
      convert(found->second.view(), contents.mutable_view());
    }
  }
  return states;
}

Features run_named(const runtime::Session& session, const Features& inputs,
                   const runtime::RunContext& context, const std::string& sample) {
  try {
    return session.run(inputs, context);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_data) throw;
    throw Error(error.code(), error.message(), {sample, error.place().function, error.place().op});
  }
}

}  // namespace

SampleRunner::SampleRunner(const ir::Model& model, runtime::SessionOptions options,
                           runtime::Watch watch)
    : model_(model), options_(std::move(options)), watch_(std::move(watch)) {
  ir::for_each_function(model, [&](const std::string&, const ir::Function& function) {
    ir::for_each_op(function.body, [&](const ir::Operation& op) {
      has_random_ops_ |= op.type.starts_with("random_");
    });
  });
}

OutputsByFunction SampleRunner::run(const Sample& sample, runtime::Observer* observer,
                                    const ProgressCallback& callback, const Progress& progress) {
  report_progress(callback, progress);
  const ProgressCallback between_ops = [&](const Progress&) {
    return !callback || callback(progress);
  };
  if (sample.starts_sequence) {
    states_.clear();
    carried_.clear();
  }
  Features inputs = sample.inputs;
  for (const auto& [name, value] : carried_) {
    if (sample.carried.contains(name)) inputs[name] = value;
  }

  OutputsByFunction outputs;
  runtime::States::Tensors updated;
  const Description& description = model_.description;
  for (const Interface* interface : functions_for(inputs, description, options_)) {
    const runtime::Session& session = session_of(*interface);
    runtime::States states = resume(session, states_);
    outputs[interface->function] = run_named(session, inputs_for(*interface, inputs, description),
                                             {&states, observer, &between_ops}, sample.name);
    updated.merge(states.edit());
    for (const auto& [input, output] : sample.carried) {
      const Features& given = outputs[interface->function];
      if (const auto found = given.find(output); found != given.end())
        carried_[input] = found->second;
    }
  }
  for (auto& [name, contents] : updated) states_[name] = std::move(contents);
  return outputs;
}

bool SampleRunner::gains_from_batches() const {
  bool is_classic = true;
  ir::for_each_stage(model_, [&](const std::string&, const ir::Model& stage) {
    is_classic &= std::holds_alternative<ir::ClassicModel>(stage.body) ||
                  std::holds_alternative<ir::Pipeline>(stage.body);
  });
  return is_classic;
}

std::vector<Features> SampleRunner::run_batch(std::span<const Sample> samples,
                                              const ProgressCallback& callback,
                                              const Progress& progress) {
  report_progress(callback, progress);
  const Interface& interface = model_.description.interface_of(options_.function);
  Batch inputs;
  for (const Sample& sample : samples) {
    for (const auto& [name, value] : sample.inputs) {
      Column& column = inputs.try_emplace(name, std::vector<Feature>()).first->second;
      std::get<std::vector<Feature>>(column).push_back(value);
    }
  }
  std::vector<Features> outputs(samples.size());
  try {
    const Batch columns = session_of(interface).run_batch(inputs);
    if (classic::rows_in(columns) == std::ssize(samples)) {
      for (const FeatureDescription& output : interface.outputs) {
        for (int64_t row = 0; row < std::ssize(samples); ++row) {
          outputs[row][output.name] = classic::row_of(columns.at(output.name), row, output);
        }
      }
      return outputs;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_data) throw;
  }
  // Either a sample is at fault, and must be named, or only some have an optional input.
  for (size_t row = 0; row < samples.size(); ++row) {
    outputs[row] = run(samples[row], nullptr, callback, progress).at(interface.function);
  }
  return outputs;
}

bool SampleRunner::can_run_apart(const Sample& sample) const {
  return model_.description.interfaces.size() == 1 && sessions_.size() == 1 && states_.empty() &&
         sample.carried.empty() && !has_random_ops_;
}

void SampleRunner::run_apart(const Sample& sample, runtime::Observer& observer,
                             const ProgressCallback& between_ops) const {
  runtime::States none;
  run_named(sessions_.begin()->second, sample.inputs, {&none, &observer, &between_ops},
            sample.name);
}

const runtime::Session& SampleRunner::session_of(const Interface& interface) {
  runtime::SessionOptions options = options_;
  options.function = interface.function;
  return sessions_.try_emplace(interface.function, model_, options, watch_).first->second;
}

}  // namespace russet::analysis
