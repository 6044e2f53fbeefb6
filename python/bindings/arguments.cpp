#include "arguments.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "results.h"
#include "russet/error.h"

namespace russet::python {
namespace {

[[noreturn]] void refuse(std::string_view name, const std::string& needed, nb::handle value) {
  throw Error(ErrorCode::bad_argument,
              std::string(name) + " must be " + needed + ", not " + nb::repr(value).c_str());
}

/// Replaces a borrowed array by a copy.
void make_owner(Feature& feature) {
  auto* image = std::get_if<Image>(&feature);
  if (Tensor* tensor = image != nullptr ? &image->pixels : std::get_if<Tensor>(&feature))
    *tensor = Tensor::copy_of(tensor->view());
}

}  // namespace

void read(std::string_view /*name*/, nb::handle value, bool& field) {
  field = static_cast<bool>(nb::bool_(value));
}

void read(std::string_view name, nb::handle value, std::optional<bool>& field) {
  if (!value.is_none() && !nb::isinstance<nb::bool_>(value))
    refuse(name, "True, False or None", value);
  field = value.is_none() ? std::nullopt : std::optional(nb::cast<bool>(value));
}

void read(std::string_view name, nb::handle value, double& field) {
  if (!nb::try_cast(value, field)) refuse(name, "a number", value);
}

void read(std::string_view name, nb::handle value, DType& field) {
  constexpr std::string_view kCodes = "int8|uint8|int4|uint4";
  field = dtype_named(split_names(kCodes)[read_choice(name, value, kCodes)]).value();
}

void read(std::string_view /*name*/, nb::handle value, std::string& field) {
  field = to_path(value);
}

void read(std::string_view /*name*/, nb::handle value, std::vector<std::string>& field) {
  const bool is_one = nb::isinstance<nb::str>(value) || nb::isinstance<nb::bytes>(value) ||
                      nb::hasattr(value, "__fspath__");
  field = is_one ? std::vector{to_path(value)} : to_paths(value);
}

void read(std::string_view /*name*/, nb::handle value, std::array<float, 3>& field) {
  field = nb::cast<std::array<float, 3>>(value);
}

void read(std::string_view /*name*/, nb::handle value, std::vector<int32_t>& field) {
  if (value.is_none()) return;
  for (const nb::handle id : value) read("a token id", id, field.emplace_back());
}

void read(std::string_view /*name*/, nb::handle value, ProgressCallback& field) {
  field = to_progress(value);
}

void read(std::string_view /*name*/, nb::handle value,
          std::function<double(const std::string&)>& field) {
  if (value.is_none()) return;
  field = [value](const std::string& path) {
    const WithGil gil;
    return nb::cast<double>(value(nb::bytes(path.c_str())));
  };
}

void read(std::string_view /*name*/, nb::handle value,
          std::function<void(const Sample&, const Features&)>& field) {
  if (value.is_none()) return;
  field = [value](const Sample& /*sample*/, const Features& outputs) {
    const WithGil gil;
    value(to_dict(outputs));
  };
}

void read(std::string_view /*name*/, nb::handle value,
          std::function<void(const SampleResult&)>& field) {
  if (value.is_none()) return;
  field = [value](const SampleResult& result) {
    const WithGil gil;
    std::vector<Found> found = result.found;
    value(to_text(result.sample), to_dict(result.outputs), to_python(found));
  };
}

void read(std::string_view /*name*/, nb::handle value, CustomFunction& field) {
  // Copies of the field are made and dropped without the GIL.
  const std::shared_ptr<nb::object> function(new nb::object(nb::borrow(value)),
                                             [](nb::object* last) {
                                               const nb::gil_scoped_acquire gil;
                                               delete last;
                                             });
  field = [function](const CustomCall& call) {
    const WithGil gil;
    const nb::object results = (*function)(to_list(call.inputs), to_dict(call.parameters),
                                           to_list({call.weights.begin(), call.weights.end()}));
    std::vector<Feature> outputs;
    // The function may fill the same array again.
    for (const nb::handle result : results) make_owner(outputs.emplace_back(to_feature(result)));
    return outputs;
  };
}

void read(std::string_view /*name*/, nb::handle value, Features& field) {
  field = to_features(nb::cast<nb::dict>(value));
  // They outlive the call.
  for (auto& [name, feature] : field) make_owner(feature);
}

uint64_t read_whole_number(std::string_view name, nb::handle value, uint64_t largest) {
  if (PyIndex_Check(value.ptr()) == 0) refuse(name, "a whole number", value);
  uint64_t number = 0;
  if (!nb::try_cast(nb::int_(value), number) || number > largest)
    refuse(name, "from 0 to " + std::to_string(largest), value);
  return number;
}

size_t read_choice(std::string_view name, nb::handle value, std::string_view choices) {
  const std::vector<std::string_view> names = split_names(choices);
  const std::string given = nb::isinstance<nb::str>(value) ? nb::cast<std::string>(value) : "";
  const auto found = std::find(names.begin(), names.end(), given);
  if (found != names.end()) return found - names.begin();
  std::string list;
  for (const std::string_view each : names)
    list.append(list.empty() ? "one of " : ", ").append(each);
  refuse(name, list, value);
}

Arguments::Arguments(nb::handle given) {
  for (const auto& [name, value] : nb::cast<nb::dict>(given))
    left_[nb::cast<std::string>(name)] = value;
}

SampleSource* Arguments::samples() {
  const nb::handle source = take("samples");
  return source.is_valid() ? nb::cast<SampleSource*>(source) : nullptr;
}

nb::handle Arguments::take(std::string_view name) {
  const auto found = left_.find(name);
  return found == left_.end() ? nb::handle() : left_.extract(found).mapped();
}

void Arguments::check_all_taken() const {
  if (!left_.empty())
    throw Error(ErrorCode::bad_argument, "there is no option " + left_.begin()->first);
}

}  // namespace russet::python
