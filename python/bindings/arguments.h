#pragma once

#include <array>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "interpreter.h"
#include "russet/internal/spelling.h"
#include "russet/run.h"
#include "russet/samples.h"
#include "values.h"

namespace russet::python {

// Each of these sets a field from the Python value of the option `name`, or throws an Error that
// names it. None leaves a text, a whole number, a callback or a struct at its default.

void read(std::string_view name, nb::handle value, bool& field);
void read(std::string_view name, nb::handle value, std::optional<bool>& field);
void read(std::string_view name, nb::handle value, double& field);
void read(std::string_view name, nb::handle value, DType& field);
/// From text or a path.
void read(std::string_view name, nb::handle value, std::string& field);
/// From an iterable of those, or from one.
void read(std::string_view name, nb::handle value, std::vector<std::string>& field);
void read(std::string_view name, nb::handle value, std::array<float, 3>& field);
/// Token ids, from an iterable of whole numbers.
void read(std::string_view name, nb::handle value, std::vector<int32_t>& field);
// The Python function must outlive the field.
void read(std::string_view name, nb::handle value, ProgressCallback& field);
void read(std::string_view name, nb::handle value,
          std::function<double(const std::string&)>& field);
void read(std::string_view name, nb::handle value,
          std::function<void(const Sample&, const Features&)>& field);
void read(std::string_view name, nb::handle value, std::function<void(const SampleResult&)>& field);
/// From what _custom.to_native_functions() has returned. The field keeps the function alive.
void read(std::string_view name, nb::handle value, CustomFunction& field);
/// From what _features.to_native() has returned.
void read(std::string_view name, nb::handle value, Features& field);

uint64_t read_whole_number(std::string_view name, nb::handle value, uint64_t largest);
size_t read_choice(std::string_view name, nb::handle value, std::string_view choices);

/// The keyword arguments of one call, by which the fields of options are set.
class Arguments {
 public:
  /// `given` must outlive what is read from it.
  explicit Arguments(nb::handle given);

  std::string path(std::string_view name) { return to_path(take(name)); }
  /// Null if there are none.
  SampleSource* samples();

  /// Takes one argument, which must be there.
  template <typename T>
  T get(std::string_view name);

  /// Takes all the arguments that are left. Throws if one is no field of the options, or of a
  /// struct within them.
  template <HasFields Options>
  Options options();

 private:
  /// Invalid if it was not given.
  nb::handle take(std::string_view name);
  void check_all_taken() const;

  template <HasFields Struct>
  void fill(Struct& object);

  std::map<std::string, nb::handle, std::less<>> left_;
};

template <typename Integer>
requires std::is_integral_v<Integer>
void read(std::string_view name, nb::handle value, Integer& field) {
  if (value.is_none()) return;
  field = static_cast<Integer>(read_whole_number(name, value, std::numeric_limits<Integer>::max()));
}

template <typename Enum>
requires std::is_enum_v<Enum>
void read(std::string_view name, nb::handle value, Enum& field) {
  field = static_cast<Enum>(read_choice(name, value, spellings(field)));
}

template <typename T>
void read(std::string_view name, nb::handle value, std::optional<T>& field) {
  value.is_none() ? field.reset() : read(name, value, field.emplace());
}

/// From a dict.
template <HasFields Struct>
void read(std::string_view /*name*/, nb::handle value, Struct& field) {
  if (!value.is_none()) field = Arguments(value).options<Struct>();
}

template <typename T>
void read(std::string_view name, nb::handle value, std::map<std::string, T, std::less<>>& field) {
  for (const auto& [key, entry] : nb::cast<nb::dict>(value)) read(name, entry, field[to_path(key)]);
}

template <typename T>
T Arguments::get(std::string_view name) {
  T value;
  read(name, take(name), value);
  return value;
}

template <HasFields Options>
Options Arguments::options() {
  Options options;
  fill(options);
  check_all_taken();
  return options;
}

template <HasFields Struct>
void Arguments::fill(Struct& object) {
  for_each_field(object, [&]<typename Field>(std::string_view name, Field& field) {
    if (const nb::handle value = take(name); value.is_valid()) {
      read(name, value, field);
    } else if constexpr (HasFields<Field>) {
      fill(field);
    }
  });
}

}  // namespace russet::python
