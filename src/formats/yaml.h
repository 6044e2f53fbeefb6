#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace russet::formats {

/// A value of a YAML file, with aliases and merge keys expanded. An accessor that finds the wrong
/// kind of value throws an error that gives the line and the key.
struct Yaml {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  /// The key in the nearest map around it, and its line.
  std::string key;
  int line = 1;
  std::string scalar;
  std::vector<Yaml> children;

  [[noreturn]] void refuse(std::string_view message) const;
  /// "'bits' must be NEEDED, not 'x'"
  [[noreturn]] void refuse_value(std::string_view needed) const;
  /// With a suggestion.
  [[noreturn]] void refuse_key(const std::vector<std::string_view>& known) const;

  /// The entries of a map. Null counts as an empty map.
  const std::vector<Yaml>& entries() const;
  /// Null if the map has no such key.
  const Yaml* find(std::string_view name) const;
  void allow_only(const std::vector<std::string_view>& keys) const;

  /// Whether it is this word, in any case.
  bool is(std::string_view word) const;
  bool flag() const;
  int integer(int min) const;
  double number(double min, double max) const;

  template <typename T>
  T choice(std::initializer_list<std::pair<std::string_view, T>> choices) const {
    std::vector<std::string_view> words;
    for (const auto& [word, meaning] : choices) {
      if (is(word)) return meaning;
      words.push_back(word);
    }
    refuse_choice(words);
  }

 private:
  [[noreturn]] void refuse_choice(const std::vector<std::string_view>& words) const;
};

/// Reads one document in UTF-8, UTF-16 or UTF-32, with any line endings. JSON is YAML too.
Yaml read_yaml(const std::string& path);
Yaml parse_yaml(std::string_view text);

}  // namespace russet::formats
