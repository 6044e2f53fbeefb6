#pragma once

#include <cstdint>
#include <fstream>
#include <string>

namespace russet::test {

/// Leaves out the pages of mapped files, which come and go as the system sees fit.
inline int64_t resident_kib() {
  int64_t total = 0;
  std::ifstream mappings("/proc/self/smaps");
  for (std::string line; std::getline(mappings, line);) {
    if (line.starts_with("Anonymous:")) total += std::stoll(line.substr(10));
  }
  return total;
}

}  // namespace russet::test
