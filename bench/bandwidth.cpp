// Prints how many bytes a second some threads can read from memory: the best of several passes,
// with several numbers of streams to a thread.

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

namespace {

/// Far more than any cache holds.
constexpr size_t kBytes = size_t{1} << 30U;
constexpr size_t kLine = 64;
constexpr size_t kPrefetchBytes = 1024;

/// Keeps the reads from being optimized away.
std::atomic<unsigned> total = 0;

/// A byte of each line brings in all of it.
void read_lines(const uint8_t* bytes, size_t count, size_t streams) {
  const size_t length = count / streams - kPrefetchBytes;
  unsigned sum = 0;
  for (size_t i = 0; i < length; i += kLine) {
    for (size_t stream = 0; stream < streams; ++stream) {
      __builtin_prefetch(bytes + stream * length + i + kPrefetchBytes);
      sum += bytes[stream * length + i];
    }
  }
  total += sum;
}

double bytes_per_second(const uint8_t* bytes, size_t threads, size_t streams) {
  const auto start = std::chrono::steady_clock::now();
  const size_t part = kBytes / threads;
  std::vector<std::jthread> readers;
  for (size_t i = 0; i < threads; ++i)
    readers.emplace_back(read_lines, bytes + i * part, part, streams);
  readers.clear();
  return kBytes / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  const int64_t threads = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (threads < 1 || threads > 1024) {
    std::fputs("usage: bandwidth THREADS\n", stderr);
    return 2;
  }
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    std::perror("cannot allocate 1 GiB");
    return 3;
  }
  madvise(memory, kBytes, MADV_HUGEPAGE);
  std::memset(memory, 1, kBytes);
  double best = 0;
  for (int pass = 0; pass < 3; ++pass) {
    for (const size_t streams : {1, 2, 4, 8}) {
      best = std::max(best, bytes_per_second(static_cast<uint8_t*>(memory), threads, streams));
    }
  }
  std::printf("%.0f\n", best);
}
