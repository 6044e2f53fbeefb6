#include <csignal>
#include <new>

#include "command.h"
#include "interrupt.h"
#include "russet/error.h"
#include "terminal.h"

namespace russet::cli {
namespace {

Exit run(int argc, const char* const* argv) {
  try {
    const Exit status = dispatch(argc, argv);
    flush_output();
    return status;
  } catch (const Error& error) {
    if (!interrupted()) print_error(error.what());
    return error.code() == ErrorCode::system ? Exit::system_failed : Exit::bad_input;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return Exit::system_failed;
}

}  // namespace
}  // namespace russet::cli

int main(int argc, char** argv) {
  // A write past `ulimit -f` then fails as it would on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  const russet::cli::Exit status = russet::cli::run(argc, argv);
  russet::cli::end_if_interrupted();
  return static_cast<int>(status);
}
