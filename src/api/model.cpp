#include "russet/model.h"

#include <algorithm>
#include <utility>

#include "analysis/taps.h"
#include "api/backends.h"
#include "api/inputs.h"
#include "base/convert.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/suggest.h"
#include "runtime/session.h"

namespace russet {

struct State::Impl {
  runtime::States contents;
  const Tensor& named(std::string_view name) const {
    const auto found = contents.tensors().find(name);
    if (found != contents.tensors().end()) return found->second;
    std::vector<std::string_view> names;
    for (const auto& entry : contents.tensors()) names.push_back(entry.first);
    fail(ErrorCode::bad_argument, "there is no state '{}'; {}", name, suggest(name, names));
  }
};

State::State(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
State::State(State&&) noexcept = default;
State& State::operator=(State&&) noexcept = default;
State::~State() = default;

Tensor State::read(std::string_view name) const {
  return Tensor::copy_of(impl_->named(name).view()).as(DType::fp32);
}

void State::write(std::string_view name, const TensorView& value) {
  const Tensor& state = impl_->named(name);
  if (value.shape != state.shape()) {
    fail(ErrorCode::bad_data, "the state '{}' has the shape {}, but is given {}", name,
         state.shape(), value.shape);
  }
  // Converted apart, so that a failure leaves the state as it was.
  Tensor stored(state.dtype(), state.shape());
  convert(value, stored.mutable_view());
  impl_->contents.edit().find(name)->second = std::move(stored);
}

State State::copy() const {
  auto copied = std::make_unique<Impl>();
  for (const auto& [name, contents] : impl_->contents.tensors())
    copied->contents.edit().emplace(name, Tensor::copy_of(contents.view()));
  return State(std::move(copied));
}

void State::clear() { impl_->contents.fill_with_zeros(); }

struct Model::Impl {
  Impl(const std::string& path, const ModelOptions& options, const ProgressCallback& progress)
      : model(api::read_to_run(path, options, progress)),
        taps(model, options.tap),
        session(model, api::open_backend_and_cache(options), taps.watch()),
        has_taps(!options.tap.empty()) {}

  const ir::Model model;
  const analysis::Taps taps;
  const runtime::Session session;
  const bool has_taps;
};

Model::Model(const std::string& path, const ModelOptions& options,
             const ProgressCallback& progress) {
  ProgressCallback callback = progress;
  const Heartbeat heartbeat(callback);
  impl_ = std::make_unique<Impl>(path, options, callback);
}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

const Interface& Model::interface() const { return impl_->session.interface(); }

const Metadata& Model::metadata() const { return impl_->model.description.metadata; }

State Model::make_state() const {
  return State(std::make_unique<State::Impl>(State::Impl{impl_->session.make_states()}));
}

Features Model::predict(const Features& inputs, State* state,
                        const ProgressCallback& progress) const {
  ProgressCallback callback;
  if (progress) callback = std::cref(progress);
  const Heartbeat heartbeat(callback);
  analysis::Taps::Recording tapped(impl_->taps);
  Features outputs = impl_->session.run(
      inputs, {state != nullptr ? &state->impl_->contents : nullptr, tapped.observer(), &callback});
  tapped.add_to(outputs);
  return outputs;
}

Batch Model::predict_batch(const Batch& inputs, const ProgressCallback& progress) const {
  require_argument(!impl_->has_taps, "inner tensors cannot be tapped in a batch");
  ProgressCallback callback;
  if (progress) callback = std::cref(progress);
  const Heartbeat heartbeat(callback);
  return impl_->session.run_batch(inputs, {.progress = &callback});
}

void Model::predict(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                    State* state) const {
  impl_->session.run(inputs, outputs,
                     {.states = state != nullptr ? &state->impl_->contents : nullptr});
}

}  // namespace russet
