#pragma once

#include <cstdint>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace russet::data {

/// A value in tokenizer.json, with the name that errors call it by, such as "decoder.decoders[1]".
/// One that is missing counts as null. Reading it as a type that it is not throws.
class Section {
 public:
  /// `value` must outlive the section.
  explicit Section(const nlohmann::json& value, std::string name = {});

  const std::string& name() const { return name_; }
  bool is_null() const;

  Section operator[](std::string_view key) const;
  std::vector<Section> items() const;
  const std::string& text() const;
  /// Text of one character.
  const std::string& character() const;
  bool flag(std::optional<bool> if_null = std::nullopt) const;
  double number() const;
  /// A whole number that is not negative.
  int32_t count() const;
  const std::string& type() const { return (*this)["type"].text(); }

  /// The steps of a Sequence, whose list has the key `list`, with those of Sequences within it.
  /// Null has no step, and anything else is its own.
  std::vector<Section> steps(std::string_view list) const;

  /// Refuses any other key that is not null.
  void allow_only(std::initializer_list<std::string_view> keys) const;
  /// Throws ErrorCode::unsupported for `what`, and names what would be `supported`.
  [[noreturn]] void refuse(std::string_view what, std::string_view supported) const;

 private:
  void expect(bool condition, std::string_view kind) const;

  const nlohmann::json* value_;
  std::string name_;
};

/// Bounds how many times longer some steps can make a text, since each multiplies the last.
class Growth {
 public:
  void multiply(double factor, const Section& step);

 private:
  double product_ = 1;
};

}  // namespace russet::data
