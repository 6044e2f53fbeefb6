#include "data/collections.h"

#include "data/json_text.h"
#include "data/text_file.h"
#include "ir/sequences.h"
#include "russet/internal/text.h"

namespace russet::data {
namespace {

/// Nothing unless every item has the type that the input takes.
std::optional<Scores> items_in(const nlohmann::json& json, const FeatureDescription& input) {
  const bool is_dictionary = input.kind == FeatureKind::dictionary;
  if (is_dictionary ? !json.is_object() : !json.is_array()) return std::nullopt;
  std::vector<std::string> texts;
  std::vector<int64_t> numbers;
  std::vector<double> values;
  for (const auto& item : json.items()) {
    const nlohmann::json& value = item.value();
    if (is_dictionary ? !value.is_number() : value.is_string() != (input.dtype == DType::string)) {
      return std::nullopt;
    }
    if (is_dictionary) values.push_back(value.get<double>());
    if (input.dtype == DType::string) {
      texts.push_back(is_dictionary ? item.key() : value.get<std::string>());
      continue;
    }
    const std::optional<int64_t> number = parse_integer(is_dictionary ? item.key() : value.dump());
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return input.dtype == DType::string ? Scores{texts, values} : Scores{numbers, values};
}

}  // namespace

Feature read_collection(std::string_view text, const FeatureDescription& input) {
  const bool is_dictionary = input.kind == FeatureKind::dictionary;
  const bool opens = trimmed(text).starts_with(is_dictionary ? '{' : '[');
  if (std::optional<Scores> items = opens ? items_in(parse_json(text), input) : std::nullopt) {
    return is_dictionary ? Feature(std::move(*items)) : ir::sequence_of(std::move(items->labels));
  }
  const bool has_texts = input.dtype == DType::string;
  const char* dictionary = has_texts ? R"({"red": 0.5})" : R"({"7": 0.5})";
  const char* sequence = has_texts ? R"(["red", "blue"])" : "[7, 8]";
  fail(ErrorCode::bad_data, "the input '{}' takes JSON such as {}, not {}", input.name,
       is_dictionary ? dictionary : sequence, excerpt(text));
}

}  // namespace russet::data
