#pragma once

#include <map>
#include <memory>

namespace russet::backend {

/// A device's copy of a state. The device repeats its writes on the host, whose contents are the
/// true ones, and so outlast a lost device.
struct Mirror {
  virtual ~Mirror() = default;

  /// If not, the state must be sent again.
  bool is_current = false;
};

/// Those of some states, by the address of their contents.
using Mirrors = std::map<const void*, std::unique_ptr<Mirror>>;

inline void outdate(Mirrors& mirrors) {
  for (auto& [state, mirror] : mirrors) mirror->is_current = false;
}

}  // namespace russet::backend
