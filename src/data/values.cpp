#include "data/values.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/paths.h"
#include "data/collections.h"
#include "data/sample_file.h"
#include "data/text_file.h"
#include "russet/internal/text.h"

namespace russet::data {
namespace {

std::optional<double> number_in(std::string_view text, bool has_decimal_commas) {
  std::string plain = lower_case(text);
  if (plain == "true" || plain == "false") return plain == "true" ? 1 : 0;
  if (has_decimal_commas) std::ranges::replace(plain, ',', '.');
  return parse_number(plain);
}

/// Empty unless every word is a number.
std::vector<double> numbers_in(std::string_view text, const Notation& notation) {
  const bool has_decimal_commas = notation.has_decimal_commas && !text.starts_with('[');
  const std::string_view between = has_decimal_commas ? "[] \t" : "[] \t,";
  std::vector<double> numbers;
  for (size_t at = text.find_first_not_of(between); at != std::string_view::npos;) {
    const size_t end = text.find_first_of(between, at);
    const std::optional<double> number = number_in(text.substr(at, end - at), has_decimal_commas);
    if (!number) return {};
    numbers.push_back(*number);
    at = text.find_first_not_of(between, end);
  }
  return numbers;
}

Tensor array_of(std::vector<double> numbers, const FeatureDescription& input, bool fills) {
  const int64_t needed = input.shape.count();
  if (fills && numbers.size() == 1) {
    Tensor filled(DType::fp64, input.shape);
    std::ranges::fill(filled.mutable_values<double>(), numbers[0]);
    return filled;
  }
  const bool is_flexible = !input.size_ranges.empty() || !input.enumerated_shapes.empty();
  if (std::ssize(numbers) != needed && !is_flexible && input.shape.rank() > 0) {
    fail(ErrorCode::bad_data, "the input '{}' takes {}, but is given {}", input.name,
         format_count(needed, "number"), numbers.size());
  }
  return Tensor::of<double>(
      std::ssize(numbers) == needed ? input.shape : Shape{std::ssize(numbers)}, numbers);
}

Feature value_in_file(const std::string& path, const FeatureDescription& input) {
  SampleFile file(path, {.inputs = {input}});
  Features values = file.read().inputs;
  if (file.size() == 1 && values.contains(input.name)) return values.at(input.name);
  if (file.size() == 1 && values.size() == 1) return values.begin()->second;
  throw Error(ErrorCode::bad_data,
              fmt::format("the input '{}' takes one value, and this holds several; give the file "
                          "as the data",
                          input.name),
              {.file = path});
}

}  // namespace

double read_number(std::string_view text, const Notation& notation) {
  if (const std::optional<double> number = number_in(text, notation.has_decimal_commas)) {
    return *number;
  }
  fail(ErrorCode::bad_data, "{} is not a plain number, such as 1234.5", excerpt(text));
}

std::vector<double> read_numbers(std::string_view text, const Notation& notation) {
  // Cells that tabs divide may have decimal commas too, so only brackets make a comma a separator.
  const bool is_unclear = !notation.has_decimal_commas && !text.starts_with('[') &&
                          text.find(',') != std::string_view::npos;
  std::vector<double> numbers = numbers_in(text, notation);
  return numbers.empty() || is_unclear ? std::vector{read_number(text, notation)} : numbers;
}

Feature read_value(std::string_view text, const FeatureDescription& input,
                   const Notation& notation) {
  if (input.kind == FeatureKind::string) return std::string(text);
  if (input.kind == FeatureKind::real) return read_number(text, notation);
  if (input.kind == FeatureKind::int64) {
    if (const std::optional<int64_t> integer = parse_integer(text)) return *integer;
    // pandas writes 3.0 in a column of whole numbers that has gaps.
    const std::optional<double> real = number_in(text, notation.has_decimal_commas);
    if (real && *real == std::floor(*real) && std::abs(*real) < 0x1p53)
      return static_cast<int64_t>(*real);
    fail(ErrorCode::bad_data, "the input '{}' takes a whole number, not {}", input.name,
         excerpt(text));
  }
  if (input.kind == FeatureKind::dictionary || input.kind == FeatureKind::sequence) {
    return read_collection(text, input);
  }
  const bool is_image = input.kind == FeatureKind::image;
  if (std::vector<double> numbers = numbers_in(text, notation); !is_image && !numbers.empty()) {
    return array_of(std::move(numbers), input, notation.fills);
  }
  std::string path(text);
  if (!notation.folder.empty() && !text.starts_with('/')) path = notation.folder + "/" + path;
  if (extension_of(path).empty() || kind_of(path) == PathKind::missing) {
    fail(ErrorCode::bad_data, "{}, for the input '{}', is {}", excerpt(text), input.name,
         is_image ? "no image file" : "neither plain numbers nor a file");
  }
  return value_in_file(path, input);
}

}  // namespace russet::data
