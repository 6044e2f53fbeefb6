#include "formats/zipped_model.h"

#include <algorithm>
#include <set>

#include "base/aligned_buffer.h"
#include "base/fail.h"
#include "base/limits.h"
#include "base/paths.h"
#include "base/report_progress.h"
#include "base/zip.h"
#include "formats/compiled/records.h"
#include "formats/manifest.h"

namespace russet::formats {
namespace {

/// What the Finder adds to an archive.
bool is_finder_metadata(const ZipEntry& entry) {
  const std::string name = name_of(entry.name);
  return entry.name.starts_with("__MACOSX/") || name.starts_with("._") || name == ".DS_Store";
}

/// A folder, which is empty or ends in a slash, or an .mlmodel file.
std::string find_model(const std::vector<ZipEntry>& entries) {
  std::set<std::string> found;
  for (const ZipEntry& entry : entries) {
    const std::string name = entry.name.substr(entry.name.rfind('/') + 1);
    require(name != "data.pkl",
            "this is a PyTorch file, not a Core ML model; convert it with coremltools");
    if (name == kManifestFile || name == kArchiveFile) {
      found.insert(entry.name.substr(0, entry.name.size() - name.size()));
    } else if (name.ends_with(".mlmodel")) {
      found.insert(entry.name);
    }
  }
  require(!found.empty(), "the zip archive holds no .mlpackage, .mlmodel or .mlmodelc");
  // A folder sorts before all that is inside it.
  const std::string& first = *found.begin();
  for (const std::string& other : found) {
    require(other.starts_with(first) && (other == first || !first.ends_with(".mlmodel")),
            "the zip archive holds both '{}' and '{}'; unpack it and choose one", first, other);
  }
  return first;
}

FileView unpack(const ZipEntry& entry, const ProgressCallback& progress) {
  constexpr size_t kStep = size_t{16} << 20U;
  const std::unique_ptr<Stream> stream = entry.open();
  const auto buffer = std::make_shared<AlignedBuffer>(stream->remaining());
  const size_t size = buffer->size();
  for (size_t done = 0; done < size; done += kStep) {
    report_progress(progress, {"unpacking", static_cast<int64_t>(done), size});
    stream->read({buffer->data() + done, std::min(kStep, size - done)});
  }
  FileView file{{reinterpret_cast<const char*>(buffer->data()), size}, buffer};
  refuse_lfs_pointer(file.text, entry.name);
  return file;
}

}  // namespace

std::variant<ModelFolder, FileView> unzip_model(const std::string& path,
                                                const ProgressCallback& progress) {
  std::vector<ZipEntry> entries = read_zip(path, ErrorCode::bad_model);
  std::erase_if(entries, is_finder_metadata);
  const std::string root = find_model(entries);
  std::erase_if(entries, [&](const ZipEntry& entry) { return !entry.name.starts_with(root); });

  // Entries may overlap, so even those that are not compressed can outgrow the archive.
  int64_t total = 0;
  for (const ZipEntry& entry : entries) {
    check_limit(Limit::unpacked_bytes, total += entry.size, "bytes are packed into the archive");
  }

  PackedFiles files;
  for (const ZipEntry& entry : entries) {
    if (entry.name == root && root.ends_with(".mlmodel")) return unpack(entry, progress);
    const std::string relative = entry.name.substr(root.size());
    check_stays_inside(relative);
    for (size_t end = 0; (end = relative.find('/', end + 1)) != std::string::npos;) {
      files.try_emplace(relative.substr(0, end));
    }
    if (relative.empty() || relative.ends_with('/')) continue;
    require(files.emplace(relative, unpack(entry, progress)).second,
            "the zip archive holds '{}' twice", entry.name);
  }
  return ModelFolder(std::make_shared<const PackedFiles>(std::move(files)));
}

}  // namespace russet::formats
