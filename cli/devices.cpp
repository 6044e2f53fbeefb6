#include "russet/devices.h"

#include "options.h"
#include "terminal.h"

namespace russet::cli {
namespace {

class DevicesCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("List what models can run on", "russet devices");
    add_json(arguments, json_);
  }

  Exit run() override {
    const DeviceList list = devices();
    if (json_) {
      print(to_json(list) + "\n");
      return Exit::done;
    }
    Table rows;
    for (const auto& [id, name, kind, memory_bytes, obstacle] : list.devices) {
      rows.push_back(
          {id, name, kind, memory_bytes > 0 ? format_bytes(memory_bytes) : "", obstacle});
    }
    print_table(rows);
    if (!list.obstacle.empty()) print_line("There is no GPU: " + list.obstacle);
    return Exit::done;
  }

 private:
  bool json_ = false;
};

const Registration devices_command(105, "devices", make<DevicesCommand>);

}  // namespace
}  // namespace russet::cli
