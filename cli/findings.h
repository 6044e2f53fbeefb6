#pragma once

#include "options.h"
#include "russet/check.h"

namespace russet::cli {

// What the commands check and fix share.

/// One line of a list: a finding, and what there is to add.
struct Entry {
  const Finding* finding;
  std::string advice;
};

/// Those that differ only in their place and cause go under one heading.
void print_entries(std::vector<Entry> entries, bool all);
/// "1 error, 2 notes"
std::string count_levels(const std::vector<Entry>& entries);

class RulesCommand : public Command {
 protected:
  void declare_common(Arguments& arguments, CheckOptions& options);

  std::string model_;
  DataArguments data_;
  bool all_ = false;
  bool json_ = false;
  bool quiet_ = false;
};

}  // namespace russet::cli
