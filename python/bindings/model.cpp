#include "russet/model.h"

#include <nanobind/stl/string.h>

#include "arguments.h"
#include "bindings.h"
#include "russet/internal/reports.h"
#include "values.h"

namespace russet::python {
namespace {

void load(Model* model, nb::handle given) {
  Arguments arguments(given);
  const std::string file = arguments.path("model");
  const auto options = arguments.options<ModelOptions>();
  const ProgressCallback progress = to_progress(nb::none());
  const WithoutGil released;
  new (model) Model(file, options, progress);
}

nb::dict predict(const Model& model, const nb::dict& values, State* state) {
  const Features inputs = to_features(values);
  const ProgressCallback progress = to_progress(nb::none());
  Features outputs;
  {
    const WithoutGil released;
    outputs = model.predict(inputs, state, progress);
  }
  return to_dict(outputs);
}

nb::dict predict_batch(const Model& model, const nb::dict& columns) {
  const Batch inputs = to_batch(columns);
  const ProgressCallback progress = to_progress(nb::none());
  Batch outputs;
  {
    const WithoutGil released;
    outputs = model.predict_batch(inputs, progress);
  }
  return to_dict(outputs);
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<State>(module, "State")
      .def(
          "read",
          [](const State& state, const std::string& name) { return to_array(state.read(name)); },
          kAwaited)
      .def(
          "write",
          [](State& state, const std::string& name, nb::handle value) {
            state.write(name, to_tensor(value).view());
          },
          kAwaited)
      .def("copy", &State::copy)
      .def("clear", &State::clear);

  nb::class_<Model>(module, "Model")
      .def("__init__", load, kAwaited)
      .def("interface_json", [](const Model& model) { return to_json(model.interface()); })
      .def("metadata_json", [](const Model& model) { return to_json(model.metadata()); })
      .def("make_state", &Model::make_state)
      .def("predict_batch", predict_batch, kAwaited)
      .def("predict", predict, nb::arg("inputs"), nb::arg("state").none(), kAwaited);
}

}  // namespace russet::python
