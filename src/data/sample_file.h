#pragma once

#include <map>
#include <string>

#include "data/array_reader.h"
#include "russet/samples.h"

namespace russet::data {

/// The samples of one file, whose kind is told from its first bytes. Opening reads only headers.
class SampleFile {
 public:
  SampleFile(std::string path, const Interface& interface);

  int64_t size() const { return size_; }
  bool at_end() const { return next_ == size_; }

  /// The next sample as it is stored, before fit_sample() preprocesses it.
  Sample read();

 private:
  void open_archive();
  void count_samples(const Interface& interface);
  Features read_values();

  std::string path_;
  /// Null unless the file is an image.
  Tensor (*decode_)(std::string_view file) = nullptr;
  std::map<std::string, ArrayReader> arrays_;
  bool is_stack_ = false;
  int64_t size_ = 1;
  int64_t next_ = 0;
};

}  // namespace russet::data
