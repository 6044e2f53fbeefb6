#include "russet/tokenizer.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "interpreter.h"
#include "values.h"

namespace russet::python {

void bind_tokenizer(nb::module_& module) {
  nb::class_<Tokenizer>(module, "Tokenizer")
      .def(
          "__init__",
          [](Tokenizer* tokenizer, nb::handle path) {
            const std::string file = to_path(path);
            const WithoutGil released;
            new (tokenizer) Tokenizer(file);
          },
          kAwaited)
      .def(
          "encode",
          [](const Tokenizer& tokenizer, const nb::bytes& text, bool add_special_tokens) {
            const std::string_view bytes(text.c_str(), text.size());
            const WithoutGil released;
            return tokenizer.encode(bytes, add_special_tokens);
          },
          kAwaited)
      .def("decode", [](const Tokenizer& tokenizer,
                        const std::vector<int32_t>& ids) { return tokenizer.decode(ids); })
      .def("size", &Tokenizer::size);
}

}  // namespace russet::python
