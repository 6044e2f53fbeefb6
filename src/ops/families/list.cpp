#include <algorithm>

#include "base/fail.h"
#include "ops/choice.h"
#include "ops/families.h"

// A list is the tensor of its stacked elements. A size of theirs that is not known yet is 0, until
// the first write settles it. Writes need their indices to be planned, since they may add elements.

namespace russet::ops {
namespace {

using enum ir::Opset;

TensorType list_of(const Call& call) {
  const TensorType list = call.type("ls");
  require(list.shape.rank() > 0, "'ls' must be a list");
  return list;
}

void require_one_index(const Call& call) {
  require(call.shape("index").count() == 1, "'index' must be one value, but its shape is {}",
          call.shape("index"));
}

int64_t count_indices(const Call& call) {
  const Shape shape = call.shape("indices");
  require(shape.rank() == 1, "'indices' must have rank 1, but its shape is {}", shape);
  return shape[0];
}

Types make_list(const Call& call) {
  constexpr DType kTypes[] = {DType::fp16, DType::fp32, DType::int32, DType::boolean};
  const DType dtype = kTypes[choice(call, "dtype", {"fp16", "fp32", "int32", "bool"})];
  Shape shape = {call.integer("init_length")};
  for (const ir::ValueId size : call.inputs("elem_shape")) {
    const TensorType type = call.scope().type(size);
    require(type.shape.count() == 1, "each size in 'elem_shape' must be one value");
    shape.push_back(type.dtype == DType::string
                        ? 0
                        : call.scope().value(size).as(DType::int64).values<int64_t>()[0]);
  }
  for (const int64_t size : shape) require(size >= 0, "a list cannot have the size {}", size);
  return {{dtype, shape}};
}

Types list_length(const Call& call) {
  list_of(call);
  return {{DType::int32, {}}};
}

Types list_read(const Call& call) {
  require_one_index(call);
  const TensorType list = list_of(call);
  return {{list.dtype, list.shape.slice(1)}};
}

Types list_gather(const Call& call) {
  TensorType list = list_of(call);
  list.shape[0] = count_indices(call);
  return {list};
}

Types after_writing(const Call& call, const std::vector<int64_t>& indices, Shape element) {
  const TensorType list = list_of(call);
  const Shape held = list.shape.slice(1);
  const auto fits = [](int64_t size, int64_t written) { return size == written || size == 0; };
  require(list.dtype == call.dtype("value") &&
              std::equal(held.begin(), held.end(), element.begin(), element.end(), fits),
          "cannot put {} {} in a list of {} {}", call.dtype("value"), element, list.dtype, held);
  int64_t length = list.shape[0];
  for (const int64_t index : indices) {
    require(index >= 0, "a list has no index {}", index);
    length = std::max(length, index + 1);
  }
  element.insert(0, length);
  return {{list.dtype, element}};
}

Types list_write(const Call& call) {
  require_one_index(call);
  return after_writing(call, call.integers("index"), call.shape("value"));
}

Types list_scatter(const Call& call) {
  const Shape values = call.shape("value");
  const int64_t count = count_indices(call);
  require(values.rank() > 0 && values[0] == count, "cannot scatter the values {} to {} indices",
          values, count);
  return after_writing(call, call.integers("indices"), values.slice(1));
}

}  // namespace

void define_list_ops(Registry& registry) {
  registry.add("make_list", ios15,
               "init_length: int32 known = 1, dynamic_length: bool const = true, "
               "elem_shape...: int32|string const, dtype: string const = fp32",
               make_list);
  registry.add("list_length", ios15, "ls: fp16|fp32|int32|bool shape", list_length);
  registry.add("list_read", ios15, "ls: fp16|fp32|int32|bool, index: int32", list_read);
  registry.add("list_gather", ios15, "ls: fp16|fp32|int32|bool, indices: int32", list_gather);
  registry.add("list_write", ios15,
               "ls: fp16|fp32|int32|bool, index: int32 known, value: fp16|fp32|int32|bool",
               list_write);
  registry.add("list_scatter", ios15,
               "ls: fp16|fp32|int32|bool, indices: int32 known, value: fp16|fp32|int32|bool",
               list_scatter);

  for (const char* op :
       {"make_list", "list_length", "list_read", "list_gather", "list_write", "list_scatter"}) {
    registry.traits(op).fp16_obstacle = "it has no fp16 form in this opset";
  }
}

}  // namespace russet::ops
