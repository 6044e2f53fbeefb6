#include "values.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "russet/error.h"

namespace russet::python {
namespace {

using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

constexpr DType kArrayTypes[] = {
    DType::fp32,  DType::fp16,  DType::fp64,   DType::int8,   DType::int16,  DType::int32,
    DType::int64, DType::uint8, DType::uint16, DType::uint32, DType::uint64, DType::boolean,
};

nb::dlpack::dtype to_dlpack(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = dtype <= DType::int64 ? Code::Int : Code::UInt;
  if (is_float(dtype)) code = Code::Float;
  if (dtype == DType::boolean) code = Code::Bool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(bit_width(dtype)), 1};
}

DType from_dlpack(nb::dlpack::dtype wanted) {
  for (const DType dtype : kArrayTypes) {
    if (to_dlpack(dtype) == wanted) return dtype;
  }
  throw Error(ErrorCode::bad_data, "an array must hold floats, integers or booleans");
}

decltype(Scores::labels) to_labels(nb::handle keys) {
  if (nb::len(keys) == 0 || nb::isinstance<nb::str>(keys[0]))
    return nb::cast<std::vector<std::string>>(keys);
  return nb::cast<std::vector<int64_t>>(keys);
}

nb::object to_object(const Tensor& tensor) { return to_array(tensor); }
nb::object to_object(const std::string& text) { return to_text(text); }
nb::object to_object(int64_t number) { return nb::int_(number); }
nb::object to_object(double number) { return nb::float_(number); }

nb::object to_object(const Image& image) {
  return nb::module_::import_("russet._features").attr("to_image")(to_array(image.pixels));
}

nb::object to_object(const Scores& scores) {
  if (is_sequence(scores)) {
    nb::list items;
    std::visit(
        [&](const auto& labels) {
          for (const auto& label : labels) items.append(to_object(label));
        },
        scores.labels);
    return items;
  }
  nb::dict result;
  std::visit(
      [&](const auto& labels) {
        for (size_t i = 0; i < labels.size(); ++i) result[to_object(labels[i])] = scores.values[i];
      },
      scores.labels);
  return result;
}

nb::object to_object(const std::vector<Feature>& rows) { return to_list(rows); }

nb::object to_object(const ScoreTable& table) {
  const nb::object by_label = to_array(table.values).attr("T");
  nb::dict result;
  std::visit(
      [&](const auto& labels) {
        for (size_t i = 0; i < labels.size(); ++i)
          result[to_object(labels[i])] = by_label[nb::int_(i)];
      },
      table.labels);
  return result;
}

template <typename Variants>
nb::dict dict_of(const Variants& named) {
  nb::dict result;
  for (const auto& [name, each] : named) {
    result[to_text(name)] = std::visit([](const auto& value) { return to_object(value); }, each);
  }
  return result;
}

}  // namespace

nb::str to_text(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

std::string to_path(nb::handle path) {
  if (path.is_none()) return {};
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&encoded)) == 0) {
    throw nb::python_error();
  }
  return nb::steal<nb::bytes>(encoded).c_str();
}

std::vector<std::string> to_paths(nb::handle iterable) {
  std::vector<std::string> paths;
  for (const nb::handle path : iterable) paths.push_back(to_path(path));
  return paths;
}

Tensor to_tensor(nb::handle array) {
  // An ndarray takes the GIL by itself when it is released.
  const auto owner = std::make_shared<const InputArray>(nb::cast<InputArray>(array));
  const Shape shape(std::span(owner->shape_ptr(), owner->ndim()));
  return {from_dlpack(owner->dtype()), shape, owner->data(), owner};
}

nb::object to_array(const Tensor& tensor) {
  std::array<size_t, Shape::kMaxRank> shape{};
  std::copy(tensor.shape().begin(), tensor.shape().end(), shape.begin());
  return nb::ndarray<nb::numpy, nb::ro>(tensor.view().data, tensor.shape().rank(), shape.data(), {},
                                        nullptr, to_dlpack(tensor.dtype()))
      .cast(nb::rv_policy::copy);
}

Feature to_feature(nb::handle value) {
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (!nb::isinstance<nb::tuple>(value)) return to_tensor(value);
  if (nb::len(value) == 1) return Image{to_tensor(value.attr("pixels"))};
  const Tensor numbers = to_tensor(value.attr("values")).as(DType::fp64);
  return Scores{to_labels(value.attr("keys")),
                {numbers.values<double>().begin(), numbers.values<double>().end()}};
}

Batch to_batch(const nb::dict& columns) {
  Batch batch;
  for (const auto& [name, values] : columns) {
    Column& column = batch[nb::cast<std::string>(name)];
    if (nb::isinstance<nb::list>(values)) {
      auto& rows = column.emplace<std::vector<Feature>>();
      for (const nb::handle row : values) rows.push_back(to_feature(row));
    } else if (nb::isinstance<nb::tuple>(values)) {
      column = ScoreTable{to_labels(values.attr("keys")), to_tensor(values.attr("values"))};
    } else {
      column = to_tensor(values);
    }
  }
  return batch;
}

Features to_features(const nb::dict& values) {
  Features features;
  for (const auto& [name, value] : values) {
    features.emplace(nb::cast<std::string>(name), to_feature(value));
  }
  return features;
}

nb::dict to_dict(const Features& features) { return dict_of(features); }

nb::dict to_dict(const Batch& batch) { return dict_of(batch); }

nb::list to_list(const std::vector<Feature>& features) {
  nb::list result;
  for (const Feature& each : features) {
    result.append(std::visit([](const auto& value) { return to_object(value); }, each));
  }
  return result;
}

}  // namespace russet::python
