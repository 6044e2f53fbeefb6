#pragma once

#include <nanobind/nanobind.h>

// The extension is private: python/russet holds the signatures and the docstrings.

namespace russet::python {

namespace nb = nanobind;

// Each of these is defined by the file of its name.
void bind_commands(nb::module_& module);
void bind_interpreter(nb::module_& module);
void bind_language_model(nb::module_& module);
void bind_model(nb::module_& module);
void bind_samples(nb::module_& module);
void bind_tokenizer(nb::module_& module);

}  // namespace russet::python
