#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bindings.h"
#include "russet/batch.h"

// Values on their way between Python and C++. Every function here needs the GIL.

namespace russet::python {

/// Bytes that are not UTF-8, which paths and damaged files may hold, are replaced.
nb::str to_text(std::string_view text);

/// The bytes of a str, bytes or os.PathLike path. Empty for None.
std::string to_path(nb::handle path);
std::vector<std::string> to_paths(nb::handle iterable);

/// Borrows the elements of an array that _features.to_array() has returned.
Tensor to_tensor(nb::handle array);

/// A NumPy array that owns a copy, so that it keeps neither a model nor an input alive.
nb::object to_array(const Tensor& tensor);

/// Takes what _features.to_native() has returned.
Features to_features(const nb::dict& values);

/// Gives outputs as coremltools does.
Feature to_feature(nb::handle value);
/// From what _batch.to_native_columns() has returned.
Batch to_batch(const nb::dict& columns);

nb::dict to_dict(const Features& features);
nb::dict to_dict(const Batch& batch);
nb::list to_list(const std::vector<Feature>& features);

}  // namespace russet::python
