#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/fail.h"
#include "formats/classic/schema.h"
#include "formats/protobuf.h"
#include "formats/schema.h"
#include "ir/classic.h"
#include "russet/description.h"

// Each reader throws ErrorCode::bad_model for parameters that contradict one another or the
// interface.

namespace russet::formats::classic {

/// Nothing unless `field`, of a Model, holds a kind that is read here.
std::optional<ir::ClassicParameters> read(int field, std::string_view body,
                                          const Interface& interface);

ir::TreeEnsemble read_trees(Message body, const Interface& interface, bool is_classifier);
ir::LinearModel read_linear(Message body, const Interface& interface, bool is_classifier);
ir::SupportVectorMachine read_support_vectors(Message body, const Interface& interface,
                                              bool is_classifier);
ir::NearestNeighbors read_neighbors(Message body, const Interface& interface);
ir::Recommender read_recommender(Message body);
std::optional<ir::ClassicParameters> read_feature_stage(int field, Message body,
                                                        const Interface& interface);

/// From a choice between a StringVector and an Int64Vector. Nothing if neither is set.
std::optional<ir::Labels> read_labels(Message& body, int string_field, int int64_field);
/// A classifier's, which are 0 and up if it names none.
ir::Labels read_classes(Message& body, size_t count_if_unnamed);

/// How many numbers the inputs hold together, or nothing if that may vary.
std::optional<int64_t> input_width(const Interface& interface);
/// Throws if the model reads more numbers than the inputs hold, or with `exactly`, fewer.
void require_width(const Interface& interface, int64_t width, bool exactly);

template <typename Enum, size_t kSize>
Enum known(const Code<Enum> (&table)[kSize], int64_t code, std::string_view what) {
  const std::optional<Enum> value = value_of(table, code);
  require(value.has_value(), "it has the unknown {} {}", what, code);
  return *value;
}

}  // namespace russet::formats::classic
