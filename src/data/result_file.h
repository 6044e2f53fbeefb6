#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/staged_output.h"
#include "base/stream.h"
#include "base/zip.h"
#include "russet/feature.h"

namespace russet::data {

/// The numbers of any feature but a text.
Tensor to_tensor(const Feature& feature);

/// An .npz file of a model's outputs, which are spooled to disk until it is published.
/// docs/running.md gives its keys.
class ResultFile {
 public:
  ResultFile(const std::string& path, bool replace);

  /// Takes the outputs of one more sample.
  void add(const Features& outputs);

  /// `poll` is called often, and may throw to cancel.
  void publish(FunctionRef<void()> poll);

 private:
  /// Consecutive samples whose values of one output have the same shape and a constant stride in
  /// the spool.
  struct Run {
    Shape shape;
    /// The index of the first sample, and where its value lies.
    int64_t first = 0;
    int64_t start = 0;
    int64_t stride = 0;
    int64_t count = 1;
  };

  /// One output of every sample so far.
  struct Column {
    DType dtype = DType::fp32;
    std::vector<Run> runs;
  };

  void append(const std::string& name, const Tensor& tensor);
  void add_contents(const std::string& name, const Column& column, FunctionRef<void()> poll,
                    std::vector<ZipContent>& contents) const;
  /// Fills `buffer` with the bytes from `offset` on, of runs whose values each take `size`.
  void read_runs(std::span<const Run> runs, int64_t size, int64_t offset,
                 std::span<std::byte> buffer) const;
  /// With a first axis that counts the samples, if there are several.
  Shape stacked(Shape shape) const;

  std::string path_;
  StagedOutput staged_;
  /// An unlinked file that holds every array, in the order of add().
  FileHandle spool_;
  int64_t spooled_ = 0;
  int64_t samples_ = 0;
  std::map<std::string, Column> columns_;
  /// An .npy header needs the length of the longest string, so these are kept in memory.
  std::map<std::string, std::vector<std::string>> texts_;
  std::map<std::string, Scores> classes_;
};

}  // namespace russet::data
