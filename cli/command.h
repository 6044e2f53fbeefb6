#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "russet/internal/spelling.h"

namespace CLI {
class App;
}

namespace russet::cli {

enum class Exit { done = 0, check_failed = 1, bad_input = 2, system_failed = 3 };

enum class Need { optional, required };

/// Where a command declares its arguments. It hides CLI11, which is slow to compile. `name` is
/// "MODEL" for a positional argument and "-o,--output" for an option; each `value` holds its
/// default.
class Arguments {
 public:
  explicit Arguments(CLI::App& app) : app_(app) {}

  /// Sets the help's first line and its example.
  void describe(const std::string& summary, const std::string& example);

  /// The command's.
  std::string name() const;

  /// Giving the flag sets `value` to the opposite of its default.
  void flag(const std::string& name, bool& value, const std::string& help);
  void text(const std::string& name, const std::string& placeholder, std::string& value,
            const std::string& help, Need need = Need::optional);
  /// One or more.
  void texts(const std::string& name, const std::string& placeholder,
             std::vector<std::string>& values, const std::string& help);
  /// An option that may be repeated, with one value each time.
  void each(const std::string& name, const std::string& placeholder,
            std::vector<std::string>& values, const std::string& help);
  void integer(const std::string& name, int& value, int min, int max, const std::string& help);
  void number(const std::string& name, const std::string& placeholder, std::optional<double>& value,
              const std::string& help);
  void number(const std::string& name, const std::string& placeholder, double& value,
              const std::string& help);
  /// One or more finite numbers, with commas between them.
  void numbers(const std::string& name, std::vector<float>& values, const std::string& help);
  /// One or more words, with commas between them. The option may be repeated.
  void words(const std::string& name, const std::string& placeholder,
             std::vector<std::string>& values, const std::string& help);

  template <typename T>
  void choice(const std::string& name, T& value,
              std::initializer_list<std::pair<const char*, T>> choices, const std::string& help) {
    std::vector<std::string> names;
    std::vector<T> values;
    std::string initial;
    for (const auto& [word, meaning] : choices) {
      names.emplace_back(word);
      values.push_back(meaning);
      if (meaning == value) initial = word;
    }
    one_of(name, names, initial, help, [&value, values](size_t index) { value = values[index]; });
  }

  /// For an enumeration with spellings().
  template <typename Enum>
  void choice(const std::string& name, Enum& value, const std::string& help) {
    const std::vector<std::string_view> spelled = split_names(spellings(value));
    const std::vector<std::string> names(spelled.begin(), spelled.end());
    one_of(name, names, names[static_cast<size_t>(value)], help,
           [&value](size_t index) { value = static_cast<Enum>(index); });
  }

 private:
  void one_of(const std::string& name, const std::vector<std::string>& names,
              const std::string& initial, const std::string& help,
              const std::function<void(size_t)>& choose);

  CLI::App& app_;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Arguments& arguments) = 0;
  /// Failures are thrown as Error.
  virtual Exit run() = 0;
};

/// Each command's file defines one of these, which adds the command to the program.
class Registration {
 public:
  using Make = std::unique_ptr<Command> (*)();

  /// The help lists commands by rising `position`.
  Registration(int position, const char* name, Make make) noexcept;

 private:
  friend Exit dispatch(int argc, const char* const* argv);

  int position_;
  const char* name_;
  Make make_;
  const Registration* previous_;
};

template <typename Derived>
std::unique_ptr<Command> make() {
  return std::make_unique<Derived>();
}

/// Runs the command that the arguments choose, or prints the help or the version. Throws an Error
/// for bad usage.
Exit dispatch(int argc, const char* const* argv);

}  // namespace russet::cli
