#include "ir/fingerprint.h"

// Each struct is taken apart by a structured binding, so that a new field cannot be overlooked.

namespace russet::ir {
namespace {

class Fingerprint {
 public:
  Digest of(const Function& function) {
    const auto& [name, opset, values, body, opaque, custom_layers] = function;
    add_all(name, static_cast<int64_t>(opset), values, body);
    return hasher_.digest();
  }

 private:
  template <typename... Parts>
  void add_all(const Parts&... parts) {
    (add(parts), ...);
  }

  template <typename Item>
  void add(const std::vector<Item>& items) {
    add(std::ssize(items));
    for (const Item& item : items) add(item);
  }

  void add(int64_t number) { hasher_.add(number); }
  void add(const std::string& text) { hasher_.add(text); }
  void add(DType dtype) { add(static_cast<int64_t>(dtype)); }
  void add(const Shape& shape) {
    hasher_.add(std::as_bytes(std::span(shape.begin(), shape.end())));
  }

  void add(const Type& type) {
    const auto& [dtype, shape, kind, ranked, list_length, key, opaque] = type;
    add_all(dtype, shape, static_cast<int64_t>(kind), ranked, list_length, key);
  }

  void add(const Value& value) {
    const auto& [name, type, constant, opaque] = value;
    add_all(name, type, constant.has_value());
    if (!constant) return;
    add_all(constant->dtype(), constant->shape(), constant->strings());
    if (constant->dtype() != DType::string) hasher_.add(constant->tensor().bytes());
  }

  void add(const Argument& argument) {
    const auto& [parameter, values] = argument;
    add_all(parameter, values);
  }

  void add(const Operation& op) {
    const auto& [type, name, inputs, outputs, blocks, opaque] = op;
    add_all(type, inputs, outputs, blocks);
  }

  void add(const Block& block) {
    const auto& [inputs, operations, outputs, opaque] = block;
    add_all(inputs, operations, outputs);
  }

  Hasher hasher_;
};

}  // namespace

Digest fingerprint(const Function& function) { return Fingerprint().of(function); }

}  // namespace russet::ir
