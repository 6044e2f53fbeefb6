#include "russet/samples.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

#include "arguments.h"
#include "bindings.h"
#include "russet/error.h"
#include "russet/inspect.h"
#include "values.h"

namespace russet::python {
namespace {

/// Reads (name, inputs, starts_sequence) from a Python iterator. It is used without the GIL, but
/// Python owns it and so destroys it with the GIL.
class IteratorSource : public SampleSource {
 public:
  IteratorSource(nb::iterator samples, std::optional<int64_t> size, const ImageOptions& options)
      : samples_(std::move(samples)), size_(size), options_(options) {}

  void prepare(const Interface& interface) override { interface_ = interface; }
  std::optional<int64_t> size() const override { return size_; }

  std::optional<Sample> next() override {
    std::optional<Sample> sample = pull();
    if (sample) fit_sample(*sample, interface_, options_);
    return sample;
  }

 private:
  std::optional<Sample> pull() {
    const WithGil gil;
    const nb::object item = nb::steal(PyIter_Next(samples_.ptr()));
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    if (!item.is_valid()) return std::nullopt;
    Sample sample{nb::cast<std::string>(item[0]), to_features(nb::cast<nb::dict>(item[1])),
                  nb::cast<bool>(item[2])};
    // A sample may be kept for later, and a generator may refill its arrays meanwhile.
    for (auto& [name, value] : sample.inputs) {
      if (auto* tensor = std::get_if<Tensor>(&value)) *tensor = Tensor::copy_of(tensor->view());
    }
    return sample;
  }

  nb::iterator samples_;
  std::optional<int64_t> size_;
  ImageOptions options_;
  Interface interface_;
};

std::unique_ptr<SampleSource> wrap_samples(nb::iterator samples, std::optional<int64_t> size,
                                           nb::handle options) {
  const auto chosen = Arguments(options).options<DataOptions>();
  return complete_samples(std::make_unique<IteratorSource>(std::move(samples), size, chosen.images),
                          chosen);
}

/// Returns whether the model has state.
bool prepare_samples(SampleSource& samples, nb::handle model, const std::string& function) {
  const Description description = inspect(to_path(model)).description;
  const Interface& interface = description.interface_of(function);
  samples.prepare(interface);
  return !interface.states.empty();
}

/// In the form that wrap_samples() takes; None at the end.
nb::object next_sample(SampleSource& samples) {
  std::optional<Sample> sample;
  {
    const WithoutGil released;
    sample = samples.next();
  }
  if (!sample) return nb::none();
  const nb::object image_type = nb::module_::import_("russet._features").attr("NativeImage");
  nb::dict inputs;
  for (const auto& [name, feature] : sample->inputs) {
    if (const auto* image = std::get_if<Image>(&feature)) {
      inputs[to_text(name)] = image_type(to_array(image->pixels));
    } else {
      inputs.update(to_dict({{name, feature}}));
    }
  }
  return nb::make_tuple(to_text(sample->name), inputs, sample->starts_sequence);
}

}  // namespace

void bind_samples(nb::module_& module) {
  using namespace nb::literals;
  const nb::class_<SampleSource> source(module, "SampleSource");
  module.def(
      "open_samples",
      [](nb::handle path, nb::handle options) {
        return open_data(to_path(path), Arguments(options).options<DataOptions>());
      },
      kAwaited);
  module.def("wrap_samples", wrap_samples, "samples"_a, "size"_a.none(), "options"_a, kAwaited);
  module.def("prepare_samples", prepare_samples, kAwaited);
  module.def("next_sample", next_sample, kAwaited);
}

}  // namespace russet::python
