#include "command.h"

#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cmath>
#include <map>

#include "russet/error.h"
#include "russet/internal/numbers.h"
#include "russet/limits.h"
#include "russet/version.h"
#include "terminal.h"

namespace russet::cli {
namespace {

const Registration* last_registration = nullptr;

// Unlike CLI11's own conversions, this takes "010" for ten and refuses "".
template <typename T>
bool parse_number(const std::string& text, T& value) {
  return read_number(text, value) && std::isfinite(value);
}

[[noreturn]] void refuse(const std::string& name, const std::string& needed,
                         const std::string& found) {
  throw CLI::ValidationError(fmt::format("{} takes {}, not '{}'", name, needed, found));
}

CLI::Option* add_option(CLI::App& app, const std::string& name, const std::string& placeholder,
                        const std::string& help,
                        const std::function<void(const std::string&)>& take) {
  const auto take_each = [take](const CLI::results_t& words) {
    for (const std::string& word : words) take(word);
    return true;
  };
  return app.add_option(name, CLI::callback_t(take_each), help)->type_name(placeholder);
}

void add_limits(CLI::App& app) {
  add_option(app, "--limit", "NAME=N", "Change a limit on what is read, as in tensor_bytes=32G",
             [](const std::string& word) {
               const size_t equals = word.find('=');
               if (equals == std::string::npos) refuse("--limit", "NAME=N", word);
               const std::string name = word.substr(0, equals);
               set_limit(limit_named(name), parse_size(word.substr(equals + 1), name));
             })
      ->take_all();
}

}  // namespace

void Arguments::describe(const std::string& summary, const std::string& example) {
  app_.description(summary);
  app_.footer("Example:\n  " + example);
}

std::string Arguments::name() const { return app_.get_name(); }

void Arguments::flag(const std::string& name, bool& value, const std::string& help) {
  app_.add_flag_callback(
      name, [&value, given = !value] { value = given; }, help);
}

void Arguments::text(const std::string& name, const std::string& placeholder, std::string& value,
                     const std::string& help, Need need) {
  add_option(app_, name, placeholder, help, [&value, name](const std::string& word) {
    // An unset shell variable must not pass for an option that was left out.
    if (word.empty()) throw CLI::ValidationError(name + " is empty");
    value = word;
  })->required(need == Need::required);
}

void Arguments::texts(const std::string& name, const std::string& placeholder,
                      std::vector<std::string>& values, const std::string& help) {
  add_option(app_, name, placeholder, help,
             [&values, name](const std::string& word) {
               if (word.empty()) throw CLI::ValidationError(name + " is empty");
               values.push_back(word);
             })
      ->expected(1, -1)
      ->allow_extra_args();
}

void Arguments::integer(const std::string& name, int& value, int min, int max,
                        const std::string& help) {
  add_option(app_, name, "N", help, [&value, name, min, max](const std::string& word) {
    if (!parse_number(word, value) || value < min || value > max) {
      refuse(name, fmt::format("a whole number from {} to {}", min, max), word);
    }
  });
}

void Arguments::number(const std::string& name, const std::string& placeholder,
                       std::optional<double>& value, const std::string& help) {
  add_option(app_, name, placeholder, help, [&value, name](const std::string& word) {
    if (!parse_number(word, value.emplace())) refuse(name, "a number", word);
  });
}

void Arguments::number(const std::string& name, const std::string& placeholder, double& value,
                       const std::string& help) {
  add_option(app_, name, placeholder, fmt::format("{} (default: {})", help, value),
             [&value, name](const std::string& word) {
               if (!parse_number(word, value)) refuse(name, "a number", word);
             });
}

void Arguments::each(const std::string& name, const std::string& placeholder,
                     std::vector<std::string>& values, const std::string& help) {
  add_option(app_, name, placeholder, help, [&values](const std::string& word) {
    values.push_back(word);
  })->take_all();
}

void Arguments::words(const std::string& name, const std::string& placeholder,
                      std::vector<std::string>& values, const std::string& help) {
  add_option(app_, name, fmt::format("{0}[,{0}...]", placeholder), help,
             [&values](const std::string& word) {
               for (const std::string& part : CLI::detail::split(word, ',')) {
                 values.push_back(CLI::detail::trim_copy(part));
               }
             })
      ->take_all();
}

void Arguments::numbers(const std::string& name, std::vector<float>& values,
                        const std::string& help) {
  add_option(app_, name, "X[,X...]", help, [&values, name](const std::string& word) {
    for (const std::string& part : CLI::detail::split(word, ',')) {
      if (!parse_number(CLI::detail::trim_copy(part), values.emplace_back())) {
        refuse(name, "numbers with commas between them", word);
      }
    }
  });
}

void Arguments::one_of(const std::string& name, const std::vector<std::string>& names,
                       const std::string& initial, const std::string& help,
                       const std::function<void(size_t)>& choose) {
  const std::string choices = fmt::format("{}", fmt::join(names, "|"));
  const std::string text = initial.empty() ? help : fmt::format("{} (default: {})", help, initial);
  add_option(app_, name, choices, text, [=](const std::string& word) {
    const auto found = std::find(names.begin(), names.end(), word);
    if (found == names.end()) refuse(name, choices, word);
    choose(found - names.begin());
  });
}

Registration::Registration(int position, const char* name, Make make) noexcept
    : position_(position),
      name_(name),
      make_(make),
      previous_(std::exchange(last_registration, this)) {}

Exit dispatch(int argc, const char* const* argv) {
  std::multimap<int, const Registration*> by_position;
  for (const Registration* each = last_registration; each != nullptr; each = each->previous_)
    by_position.emplace(each->position_, each);
  std::vector<std::pair<const char*, std::unique_ptr<Command>>> commands;
  commands.reserve(by_position.size());
  for (const auto& [position, each] : by_position)
    commands.emplace_back(each->name_, each->make_());

  CLI::App app("Run, compress and check Core ML models on any machine.", "russet");
  app.set_version_flag("--version", fmt::format("russet {}", version()));
  app.footer("`russet COMMAND --help` gives a command's options and an example.");
  app.require_subcommand(0, 1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  for (const auto& [name, command] : commands) {
    CLI::App& subcommand = *app.add_subcommand(name)->group("Commands");
    Arguments arguments(subcommand);
    command->declare(arguments);
    add_limits(subcommand);
  }

  const auto usage_error = [&](const char* problem) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    return Error(ErrorCode::bad_argument,
                 fmt::format("{}; see `russet {}--help`", problem,
                             chosen.empty() ? "" : chosen[0]->get_name() + " "));
  };
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& request) {
    print_line(request.what());
    return Exit::done;
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return Exit::done;
  } catch (const CLI::ParseError& error) {
    throw usage_error(error.what());
  }
  for (const auto& [name, command] : commands) {
    if (app.got_subcommand(name)) return command->run();
  }
  throw usage_error("a command is needed");
}

}  // namespace russet::cli
