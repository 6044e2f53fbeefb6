#pragma once

#include <string>
#include <vector>

#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/limits.h"
#include "base/name_table.h"
#include "ir/program.h"

namespace russet::formats {

/// The values that a name can refer to at one point of a function. A nested block may reuse a name.
class NamesInScope {
 public:
  void enter_block() {
    check_limit(Limit::nesting, std::ssize(blocks_), "blocks are nested");
    blocks_.emplace_back();
  }
  void leave_block() { blocks_.pop_back(); }

  void define(const std::string& name, ir::ValueId value) {
    Heartbeat::beat();
    require(!name.empty(), "a value has no name");
    require(blocks_.back().add(name, value).second, "'{}' is defined twice", name);
  }

  ir::ValueId find(const std::string& name) const {
    for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
      if (const ir::ValueId* found = block->find(name)) return *found;
    }
    fail(ErrorCode::bad_model, "'{}' is used where it is not defined", name);
  }

 private:
  std::vector<NameTable<ir::ValueId>> blocks_;
};

}  // namespace russet::formats
