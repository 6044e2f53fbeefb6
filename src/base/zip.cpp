#include "base/zip.h"

#include <zip.h>

#include <algorithm>
#include <exception>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/limits.h"

namespace russet {
namespace {

// Deflate cannot do better, so an entry that claims more is refused before memory is spent on it.
constexpr zip_uint64_t kBestCompression = 1032;
constexpr zip_uint16_t kFirstDayOf1980 = 0x21;

[[noreturn]] void fail_reading(ErrorCode fault, const char* cause) {
  fail(fault, "the zip archive is damaged ({}); copy or save it again", cause);
}

class EntryStream : public Stream {
 public:
  EntryStream(std::shared_ptr<zip_t> archive, const zip_stat_t& entry, ErrorCode fault)
      : Stream(static_cast<int64_t>(entry.size), fault),
        archive_(std::move(archive)),
        file_(zip_fopen_index(archive_.get(), entry.index, 0), zip_fclose) {
    if (file_) return;
    if (entry.encryption_method != ZIP_EM_NONE) {
      fail(fault, "the zip archive is encrypted; unpack it first");
    }
    if (zip_error_code_zip(zip_get_error(archive_.get())) == ZIP_ER_COMPNOTSUPP) {
      fail(
          fault,
          "the zip archive uses an unsupported compression method, number {}; unpack it, or zip it "
          "again with deflate",
          entry.comp_method);
    }
    fail_reading(fault, zip_strerror(archive_.get()));
  }

 private:
  size_t read_some(std::span<std::byte> buffer) override {
    const size_t count = read_raw(buffer);
    // The checksum is compared only by a read that finds the end.
    std::byte extra{};
    if (static_cast<int64_t>(count) == remaining()) read_raw({&extra, 1});
    return count;
  }

  size_t read_raw(std::span<std::byte> buffer) {
    const zip_int64_t count = zip_fread(file_.get(), buffer.data(), buffer.size());
    if (count < 0) fail_reading(fault(), zip_file_strerror(file_.get()));
    return count;
  }

  std::shared_ptr<zip_t> archive_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
};

std::string describe_zip_error(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string text = zip_error_strerror(&error);
  zip_error_fini(&error);
  return text;
}

/// Serves one ZipContent to libzip, through which no exception may pass.
struct Supplier {
  const ZipContent* content;
  std::exception_ptr* thrown;
  int64_t offset = 0;

  zip_int64_t read(void* data, zip_uint64_t length) {
    const int64_t count = std::min(static_cast<int64_t>(length), content->size - offset);
    try {
      content->read(offset, {static_cast<std::byte*>(data), static_cast<size_t>(count)});
    } catch (...) {
      *thrown = std::current_exception();
      return -1;
    }
    offset += count;
    return count;
  }

  static zip_int64_t serve(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    Supplier& supplier = *static_cast<Supplier*>(self);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_OPEN: return supplier.offset = 0;
      case ZIP_SOURCE_READ: return supplier.read(data, length);
      case ZIP_SOURCE_STAT: {
        auto* status = static_cast<zip_stat_t*>(data);
        zip_stat_init(status);
        status->size = supplier.content->size;
        status->valid = ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      }
      case ZIP_SOURCE_ERROR: {
        const zip_error_t error = {.zip_err = ZIP_ER_INTERNAL};
        return zip_error_to_data(&error, data, length);
      }
      default: return 0;
    }
  }
};

bool add_entry(zip_t* archive, Supplier& supplier) {
  zip_source_t* source = zip_source_function(archive, Supplier::serve, &supplier);
  if (source == nullptr) return false;
  const zip_int64_t index = zip_file_add(archive, supplier.content->name.c_str(), source, 0);
  if (index < 0) zip_source_free(source);
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, kFirstDayOf1980, 0) == 0;
}

}  // namespace

std::vector<ZipEntry> read_zip(const std::string& path, ErrorCode fault) {
  const auto file_size = static_cast<zip_uint64_t>(open_stream(path)->remaining());
  int code = 0;
  zip_t* opened = zip_open(path.c_str(), ZIP_RDONLY, &code);
  if (opened == nullptr) fail_reading(fault, describe_zip_error(code).c_str());
  const std::shared_ptr<zip_t> archive(opened, zip_discard);

  std::vector<ZipEntry> entries;
  int64_t unpacked = 0;
  for (zip_int64_t index = 0; index < zip_get_num_entries(opened, 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(opened, index, 0, &entry) != 0) fail_reading(fault, zip_strerror(opened));
    const bool stored = entry.comp_method == ZIP_CM_STORE;
    // Other methods can do better, and are held only by the limit.
    const bool is_bounded = stored || entry.comp_method == ZIP_CM_DEFLATE;
    if (entry.size > INT64_MAX ||
        (is_bounded && entry.size / (stored ? 1 : kBestCompression) > file_size))
      fail_reading(fault, "impossible size");
    if (!stored) unpacked = checked_add(unpacked, static_cast<int64_t>(entry.size));
    entries.push_back({entry.name, static_cast<int64_t>(entry.size),
                       [=] { return std::make_unique<EntryStream>(archive, entry, fault); }});
  }
  check_limit(Limit::unpacked_bytes, unpacked, "bytes are packed into the archive");
  return entries;
}

void write_zip(const std::string& path, const std::vector<ZipContent>& contents) {
  std::exception_ptr thrown;
  std::vector<Supplier> suppliers;
  suppliers.reserve(contents.size());
  int code = 0;
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open(path.c_str(), ZIP_CREATE | ZIP_EXCL, &code), zip_discard);
  if (!archive) fail(ErrorCode::system, "cannot write: {}", describe_zip_error(code));

  const bool added = std::all_of(contents.begin(), contents.end(), [&](const ZipContent& content) {
    return add_entry(archive.get(), suppliers.emplace_back(Supplier{&content, &thrown}));
  });
  if (!added || zip_close(archive.get()) != 0) {
    if (thrown) std::rethrow_exception(thrown);
    fail(ErrorCode::system, "cannot write: {}", zip_strerror(archive.get()));
  }
  static_cast<void>(archive.release());  // Closing freed it.
}

}  // namespace russet
