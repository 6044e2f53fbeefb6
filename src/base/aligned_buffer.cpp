#include "base/aligned_buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "base/fail.h"
#include "base/limits.h"
#include "base/platform.h"

namespace russet {
namespace {

#ifdef RUSSET_SANITIZED
constexpr size_t kMapFrom = size_t{1} << 30U;  // The sanitizer guards only the heap.
#else
constexpr size_t kMapFrom = size_t{256} << 10U;
#endif

std::byte* allocate(size_t size) {
  check_limit(Limit::tensor_bytes, static_cast<int64_t>(std::min<size_t>(size, INT64_MAX)),
              "bytes are needed at once");
  if (size < kMapFrom) {
    return static_cast<std::byte*>(operator new (size,
                                                 std::align_val_t{AlignedBuffer::kAlignment}));
  }
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) fail(ErrorCode::system, "not enough memory for {} bytes", size);
  prefer_huge_pages(data, size);
  return static_cast<std::byte*>(data);
}

}  // namespace

AlignedBuffer::AlignedBuffer(size_t size) : data_(allocate(size), Release{size}) {}

void AlignedBuffer::Release::operator()(std::byte* data) const {
  if (size < kMapFrom) {
    operator delete (data, std::align_val_t{kAlignment});
  } else {
    munmap(data, size);
  }
}

}  // namespace russet
