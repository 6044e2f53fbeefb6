#include <nanobind/stl/string_view.h>

#include "bindings.h"
#include "interpreter.h"
#include "russet/error.h"
#include "russet/limits.h"
#include "russet/version.h"
#include "values.h"

namespace russet::python {
namespace {

const char* name_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::bad_argument: return "bad_argument";
    case ErrorCode::bad_model: return "bad_model";
    case ErrorCode::bad_data: return "bad_data";
    case ErrorCode::unsupported: return "unsupported";
    case ErrorCode::cancelled: return "cancelled";
    case ErrorCode::system: break;
  }
  return "system";
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InterpreterExit&) {
    PyErr_SetNone(PyExc_SystemExit);
  } catch (const Error& error) {
    const nb::module_ errors = nb::module_::import_("russet._error");
    const Place& place = error.place();
    const nb::object raised = errors.attr("Error")(
        to_text(error.what()), name_of(error.code()),
        errors.attr("Place")(to_text(place.file), to_text(place.function), to_text(place.op)));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace russet::python

NB_MODULE(_russet, module) {
  using namespace russet::python;
  // Objects that a program still holds when it ends are no fault of the extension's.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  module.def("version", russet::version);
  module.def("get_limit",
             [](std::string_view name) { return get_limit(russet::limit_named(name)); });
  module.def("set_limit", [](std::string_view name, int64_t value) {
    set_limit(russet::limit_named(name), value);
  });
  bind_interpreter(module);
  bind_commands(module);
  bind_language_model(module);
  bind_model(module);
  bind_samples(module);
  bind_tokenizer(module);
}
