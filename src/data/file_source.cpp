#include "base/fail.h"
#include "data/sample_file.h"
#include "data/sources.h"

namespace russet::data {
namespace {

class FileSource : public SampleSource {
 public:
  FileSource(std::string path, std::vector<ListedFile> files, const ImageOptions& options)
      : path_(std::move(path)), files_(std::move(files)), options_(options) {}

  /// Reads every header, so that most bad files are found before any work is done.
  void prepare(const Interface& interface) override {
    interface_ = interface;
    size_ = 0;
    for (const ListedFile& listed : files_) *size_ += SampleFile(listed.path, interface).size();
  }

  std::optional<int64_t> size() const override { return size_; }
  std::string path() const override { return path_; }

  std::optional<Sample> next() override {
    if (!size_) fail(ErrorCode::bad_argument, "samples need prepare() before next()");
    bool starts_sequence = false;
    if (!file_ || file_->at_end()) {
      const bool follows_sequence = file_ && is_sequence(*file_);
      file_.reset();
      if (next_file_ == files_.size()) return std::nullopt;
      const ListedFile& listed = files_[next_file_++];
      file_.emplace(listed.path, interface_);
      starts_sequence = listed.first_in_folder || is_sequence(*file_) || follows_sequence;
    }
    Sample sample = file_->read();
    sample.starts_sequence = starts_sequence;
    fit_sample(sample, interface_, options_);
    return sample;
  }

 private:
  static bool is_sequence(const SampleFile& file) { return file.size() > 1; }

  std::string path_;
  std::vector<ListedFile> files_;
  ImageOptions options_;
  Interface interface_;
  std::optional<int64_t> size_;
  size_t next_file_ = 0;
  std::optional<SampleFile> file_;
};

}  // namespace

std::unique_ptr<SampleSource> open_array_files(const std::string& path,
                                               std::vector<ListedFile> files,
                                               const ImageOptions& options) {
  return std::make_unique<FileSource>(path, std::move(files), options);
}

}  // namespace russet::data
