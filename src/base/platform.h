#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <span>
#include <string>

// The calls that differ between Linux and macOS. Those that return an int give 0, or -1 and errno.

namespace russet {

/// The most that the process has had resident, mapped files included.
int64_t peak_memory_bytes();
/// Those that the process may run on.
int available_cores();
/// Arm's, which multiply and add four bytes at once.
bool has_dot_product_instructions();
/// Only a hint.
void prefer_huge_pages(void* data, size_t size);
/// At most 256 bytes.
int fill_with_entropy(std::span<std::byte> bytes);

/// In nanoseconds since 1970.
int64_t modified_at(const struct stat& status);
/// Waits until the file is on the disk itself. A file system with nothing to flush succeeds.
int flush_to_disk(int descriptor);
/// Swaps two paths, or renames one without overwriting.
int rename_atomically(const std::string& from, const std::string& to, bool swap);
/// Where programs keep their caches, under a home folder.
std::string caches_in(const std::string& home);

/// From the system's Vulkan library, which stays loaded. Null if that is not installed.
void* load_vulkan_symbol(const char* name);

}  // namespace russet
