#include <algorithm>

#include "base/fail.h"
#include "cpu/bindings.h"

namespace russet::cpu {
namespace {

void make_list(const ops::Call& call, Lowering& plan) {
  const int64_t count = call.output_shape().count();
  const auto list = plan.write<Word>(call.output());
  plan.emit([=](const Frame& frame) { std::fill_n(frame[list], count, 0); });
}

void list_length(const ops::Call& call, Lowering& plan) {
  const auto length = static_cast<int32_t>(call.shape("ls")[0]);
  const auto y = plan.write<int32_t>(call.output());
  plan.emit([=](const Frame& frame) { *frame[y] = length; });
}

void read_elements(const ops::Call& call, Lowering& plan) {
  const std::string_view parameter = call.has("index") ? "index" : "indices";
  const int64_t count = call.shape(parameter).count();
  const int64_t length = call.shape("ls")[0];
  const int64_t size = call.shape("ls").slice(1).count();
  const auto list = plan.read<Word>(call.input("ls"));
  const auto indices = plan.read<int32_t>(call.input(parameter));
  const auto y = plan.write<Word>(call.output());
  plan.emit([=](const Frame& frame) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = frame[indices][i];
      if (index < 0 || index >= length) {
        fail(ErrorCode::bad_data, "a list of length {} has no index {}", length, index);
      }
      std::copy_n(frame[list] + index * size, size, frame[y] + i * size);
    }
  });
}

void write_elements(const ops::Call& call, Lowering& plan) {
  const std::vector<int64_t> indices = call.integers(call.has("index") ? "index" : "indices");
  const int64_t before = call.shape("ls").count();
  const int64_t after = call.output_shape().count();
  const int64_t size = call.output_shape().slice(1).count();
  const auto list = plan.read<Word>(call.input("ls"));
  const auto values = plan.read<Word>(call.input("value"));
  const auto y =
      before == after ? plan.overwrite(call.output(), list) : plan.write<Word>(call.output());
  plan.emit([=](const Frame& frame) {
    if (frame[list] != frame[y])
      std::fill_n(std::copy_n(frame[list], before, frame[y]), after - before, 0);
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      std::copy_n(frame[values] + i * size, size, frame[y] + indices[i] * size);
    }
  });
}

}  // namespace

void bind_list_ops(Bindings& bindings) {
  bindings.add("make_list", make_list);
  bindings.add("list_length", list_length);
  bindings.add("list_read", read_elements);
  bindings.add("list_gather", read_elements);
  bindings.add("list_write", write_elements);
  bindings.add("list_scatter", write_elements);
}

}  // namespace russet::cpu
