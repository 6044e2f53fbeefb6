#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ir/constant.h"
#include "russet/description.h"

// A compiled model records its description twice. Core ML itself reads coremldata.bin, which is
// more complete. Xcode adds metadata.json, whose layout is the same for every kind of model.

namespace russet::formats {

inline constexpr const char* kArchiveFile = "coremldata.bin";
inline constexpr const char* kMetadataFile = "metadata.json";

struct CompiledRecord {
  int specification_version = 0;
  Description description;
  /// The ModelDescription message; may be empty.
  std::string encoded_description;
  /// A classifier's labels, and the name of the program's output that scores them if it is known.
  std::optional<ir::Constant> labels;
  std::string probabilities;
};

/// Reads the coremldata.bin of an ML Program. Nothing, if it is laid out in another way.
std::optional<CompiledRecord> decode_archive(std::string_view bytes);

CompiledRecord decode_metadata_file(std::string_view text);

}  // namespace russet::formats
