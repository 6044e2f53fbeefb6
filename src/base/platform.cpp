#include "base/platform.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/sysctl.h>
#else
#include <sched.h>
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <thread>

namespace russet {
namespace {

int64_t peak_resident_units() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int cores_of_machine() {
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

int64_t in_nanoseconds(const timespec& time) {
  // It wraps for a date after 2262, which a file may have.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

int synchronize(int descriptor) { return ::fsync(descriptor) == 0 || errno == EINVAL ? 0 : -1; }

void* symbol_in_first_of(std::initializer_list<const char*> files, const char* name) {
  for (const char* file : files) {
    if (void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL)) return dlsym(library, name);
  }
  return nullptr;
}

}  // namespace

int fill_with_entropy(std::span<std::byte> bytes) {
  return ::getentropy(bytes.data(), bytes.size());
}

#ifdef __APPLE__

int64_t peak_memory_bytes() { return peak_resident_units(); }

int available_cores() { return cores_of_machine(); }

bool has_dot_product_instructions() {
  int has_them = 0;
  size_t size = sizeof has_them;
  return sysctlbyname("hw.optional.arm.FEAT_DotProd", &has_them, &size, nullptr, 0) == 0 &&
         has_them != 0;
}

void prefer_huge_pages(void* /*data*/, size_t /*size*/) {}

int64_t modified_at(const struct stat& status) { return in_nanoseconds(status.st_mtimespec); }

// fsync() leaves the data in the drive's cache. Some file systems have nothing stronger.
int flush_to_disk(int descriptor) {
  return ::fcntl(descriptor, F_FULLFSYNC) != -1 ? 0 : synchronize(descriptor);
}

int rename_atomically(const std::string& from, const std::string& to, bool swap) {
  return ::renamex_np(from.c_str(), to.c_str(), swap ? RENAME_SWAP : RENAME_EXCL);
}

std::string caches_in(const std::string& home) { return home + "/Library/Caches"; }

void* load_vulkan_symbol(const char* name) {
  // The loader does not look in Homebrew's folder.
  return symbol_in_first_of(
      {"libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib", "libMoltenVK.dylib"}, name);
}

#else

int64_t peak_memory_bytes() { return peak_resident_units() * 1024; }

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : cores_of_machine();
}

bool has_dot_product_instructions() {
#ifdef __aarch64__
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

void prefer_huge_pages(void* data, size_t size) { madvise(data, size, MADV_HUGEPAGE); }

int64_t modified_at(const struct stat& status) { return in_nanoseconds(status.st_mtim); }

int flush_to_disk(int descriptor) { return synchronize(descriptor); }

int rename_atomically(const std::string& from, const std::string& to, bool swap) {
  return ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(),
                     swap ? RENAME_EXCHANGE : RENAME_NOREPLACE);
}

std::string caches_in(const std::string& home) { return home + "/.cache"; }

void* load_vulkan_symbol(const char* name) { return symbol_in_first_of({"libvulkan.so.1"}, name); }

#endif

}  // namespace russet
