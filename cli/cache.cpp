#include "russet/cache.h"

#include <fmt/format.h>

#include <ctime>

#include "command.h"
#include "options.h"
#include "terminal.h"

namespace russet::cli {
namespace {

void print_info(const CacheInfo& info) {
  const int64_t limit = info.options.size_limit;
  print_heading(info.options.folder);
  Table summary = {{"entries", fmt::format("{}", info.entries.size())},
                   {"size", format_bytes(info.bytes)},
                   {"limit", limit > 0 ? format_bytes(limit) : "0, so models do not use it"}};
  if (info.staging_bytes > 0) summary.push_back({"being built", format_bytes(info.staging_bytes)});
  print_table(summary);
  if (info.entries.empty()) return;

  Table rows;
  for (const CacheEntryInfo& entry : info.entries) {
    const auto last_used = static_cast<std::time_t>(entry.last_used);
    std::tm local = {};
    char when[32] = {};
    std::strftime(when, sizeof when, "%F %R", localtime_r(&last_used, &local));
    rows.push_back({format_bytes(entry.bytes), entry.in_use ? "in use" : when, entry.label});
  }
  print_heading("Entries, by last use");
  print_table(rows);
}

class CacheCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Show or empty the cache of prepared models", "russet cache info");
    arguments.choice("ACTION", action_,
                     {{"info", &Cache::info}, {"prune", &Cache::prune}, {"clear", &Cache::clear}},
                     "List the entries; remove those that are damaged or over the limit; or "
                     "remove all that are not in use");
    add_json(arguments, json_);
  }

  Exit run() override {
    const CacheInfo info = (Cache().*action_)();
    if (json_) {
      print(to_json(info) + "\n");
      return Exit::done;
    }
    if (action_ != &Cache::info) print_line("Freed " + format_bytes(info.freed_bytes));
    print_info(info);
    return Exit::done;
  }

 private:
  CacheInfo (Cache::*action_)() const = &Cache::info;
  bool json_ = false;
};

const Registration cache_command(110, "cache", make<CacheCommand>);

}  // namespace
}  // namespace russet::cli
