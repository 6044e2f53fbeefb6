#include "optimize/ranges/statistics_file.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/mapped_file.h"
#include "formats/protobuf.h"
#include "ir/stages.h"

// A file is a line of text that ends in the version, a protocol buffer, and a digest of both.

namespace russet::optimize {
namespace {

using analysis::ChannelHistograms;
using analysis::Range;
using analysis::TensorStatistics;
using formats::Message;
using formats::MessageWriter;
using TensorKey = SavedStatistics::Key;

constexpr std::string_view kSignature = "russet statistics ";
constexpr std::string_view kFileVersion = "1\n";

namespace file {
constexpr int kModel = 1, kSamples = 2, kTensors = 3;
}
namespace tensor {
constexpr int kFunction = 1, kName = 2, kOccurrence = 3, kLow = 4, kHigh = 5, kHasInfinity = 6,
              kObservations = 7, kElements = 8, kHistogram = 9, kChannels = 10;
}
namespace histogram {
constexpr int kZeros = 1, kKeys = 2, kCounts = 3;
}
namespace channels {
constexpr int kRanges = 1, kRows = 2, kTop = 3, kCounts = 4;
}

template <typename T>
std::string_view bytes_of(const T& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(items[0])};
}

/// What this takes in is part of version 1.
Digest model_digest(const ir::Model& model) {
  MessageWriter contents;
  ir::for_each_function(model, [&](const std::string& label, const ir::Function& function) {
    const auto add_value = [&](ir::ValueId id) {
      const ir::Value& value = function[id];
      contents.bytes(1, value.name).bytes(2, dtype_name(value.type.dtype));
      contents.integers(3, {value.type.shape.begin(), value.type.shape.end()});
    };
    const auto add_contents = [&](ir::ValueId id) {
      const std::optional<ir::Constant>& constant = function[id].constant;
      if (!constant) return;
      for (const std::string& text : constant->strings()) contents.bytes(4, text);
      if (constant->dtype() == DType::string) return;
      contents.bytes(4, bytes_of(digest_of(bytes_of(constant->tensor().bytes()))));
    };
    contents.bytes(5, label);
    for (const ir::ValueId input : function.body.inputs) add_value(input);
    ir::for_each_op(function.body, [&](const ir::Operation& op) {
      if (op.is_const()) return;
      contents.bytes(6, op.type);
      std::map<std::string_view, const ir::Argument*> sorted;
      for (const ir::Argument& argument : op.inputs) sorted[argument.parameter] = &argument;
      for (const auto& [parameter, argument] : sorted) {
        contents.bytes(7, parameter);
        for (const ir::ValueId value : argument->values) {
          add_value(value);
          add_contents(value);
        }
      }
      for (const ir::ValueId output : op.outputs) add_value(output);
    });
  });
  return digest_of(contents.take());
}

/// Visits each watched value with the key that stands for it in a file.
void for_each_watched(const ir::Model& model, const runtime::Watch& watch,
                      FunctionRef<void(const TensorKey&, const ir::Function&, ir::ValueId)> visit) {
  ir::for_each_function(model, [&](const std::string& label, const ir::Function& function) {
    std::map<std::string_view, int64_t> counts;
    std::vector<int64_t> occurrences;
    for (const ir::Value& value : function.values) occurrences.push_back(counts[value.name]++);
    for (const ir::ValueId id : watch(function)) {
      visit({label, function[id].name, occurrences[id]}, function, id);
    }
  });
}

MessageWriter encode(const analysis::Histogram& seen) {
  std::vector<int64_t> keys;
  std::vector<int64_t> counts;
  for (const analysis::Histogram::Bin& bin : seen.bins()) {
    keys.push_back(bin.key);
    counts.push_back(bin.count);
  }
  return MessageWriter()
      .integer(histogram::kZeros, seen.zeros())
      .integers(histogram::kKeys, keys)
      .integers(histogram::kCounts, counts);
}

MessageWriter encode(const ChannelHistograms& seen) {
  std::vector<int64_t> counts(seen.counts.size());
  for (size_t i = 0; i < counts.size(); ++i) counts[i] = seen.counts[i];
  return MessageWriter()
      .bytes(channels::kRanges, bytes_of(seen.ranges))
      .integer(channels::kRows, seen.rows)
      .integer(channels::kTop, seen.top)
      .integers(channels::kCounts, counts);
}

int64_t in_range(int64_t number, int64_t least, int64_t greatest) {
  require(number >= least && number <= greatest, "the number {} is out of range", number);
  return number;
}

/// With this limit, no sum of the counts in files that fit on a disk overflows.
int64_t as_count(int64_t number) { return in_range(number, 0, int64_t{1} << 52); }

Range checked(Range range) {
  require(range.low <= 0 && range.high >= 0 && std::isfinite(range.magnitude()), "a range is bad");
  return range;
}

analysis::Histogram decode_histogram(Message message) {
  analysis::Histogram seen;
  seen.add_zeros(as_count(message.integer(histogram::kZeros)));
  const std::vector<int64_t> keys = message.integers(histogram::kKeys);
  const std::vector<int64_t> counts = message.integers(histogram::kCounts);
  require(keys.size() == counts.size(), "a histogram is uneven");
  for (size_t i = 0; i < keys.size(); ++i) {
    seen.add_to_bin(in_range(keys[i], 0, 0xFFFF), as_count(counts[i]));
  }
  return seen;
}

ChannelHistograms decode_channels(Message message) {
  const std::string_view ranges = message.bytes(channels::kRanges);
  const std::vector<int64_t> counts = message.integers(channels::kCounts);
  const int64_t width = std::ssize(counts) / 2 / ChannelHistograms::kBins;
  ChannelHistograms seen(width);
  require(
      width > 0 && counts.size() == seen.counts.size() && ranges.size() == width * sizeof(Range),
      "the histograms of some channels are uneven");
  std::memcpy(seen.ranges.data(), ranges.data(), ranges.size());
  for (const Range& range : seen.ranges) checked(range);
  seen.rows = in_range(message.integer(channels::kRows), 0, std::numeric_limits<uint32_t>::max());
  seen.top = static_cast<int>(in_range(message.integer(channels::kTop), ChannelHistograms::kBins,
                                       ChannelHistograms::kHighestTop));
  for (size_t i = 0; i < counts.size(); ++i) seen.counts.add(i, in_range(counts[i], 0, seen.rows));
  return seen;
}

SavedStatistics decode(Message message) {
  SavedStatistics saved;
  const std::string_view digest = message.bytes(file::kModel);
  require(digest.size() == sizeof(saved.model), "it names no model");
  std::memcpy(saved.model.data(), digest.data(), digest.size());
  saved.samples = as_count(message.integer(file::kSamples));
  for (const std::string_view encoded : message.repeated(file::kTensors)) {
    Message fields(encoded);
    TensorStatistics& seen =
        saved.tensors[{fields.text(tensor::kFunction), fields.text(tensor::kName),
                       fields.integer(tensor::kOccurrence)}];
    seen.range = checked({fields.fp32(tensor::kLow), fields.fp32(tensor::kHigh)});
    seen.has_infinity = fields.integer(tensor::kHasInfinity) != 0;
    seen.observations = as_count(fields.integer(tensor::kObservations));
    seen.elements = as_count(fields.integer(tensor::kElements));
    if (fields.has(tensor::kHistogram)) {
      seen.histogram = decode_histogram(fields.message(tensor::kHistogram));
    }
    if (fields.has(tensor::kChannels)) {
      seen.channels = decode_channels(fields.message(tensor::kChannels));
    }
  }
  return saved;
}

/// The protocol buffer in a file.
std::string_view contents_of(std::string_view text) {
  if (!text.starts_with(kSignature)) {
    fail(ErrorCode::bad_data, "this is not a file of statistics from russet calibrate");
  }
  const size_t header = kSignature.size() + kFileVersion.size();
  const size_t end = std::max(text.size(), header + sizeof(Digest)) - sizeof(Digest);
  if (text.size() >= header && !text.substr(kSignature.size()).starts_with(kFileVersion)) {
    fail(ErrorCode::unsupported, "the statistics are of a version that this Russet cannot read");
  }
  if (text.size() < end || text.substr(end) != bytes_of(digest_of(text.substr(0, end)))) {
    fail(ErrorCode::bad_data, "the statistics are damaged or cut short");
  }
  return text.substr(header, end - header);
}

void merge(const SavedStatistics& from, SavedStatistics& to, const std::string& first) {
  if (from.model != to.model) {
    fail(ErrorCode::bad_data, "the statistics are of another model than those in {}", first);
  }
  const auto same_key = [](const auto& a, const auto& b) { return a.first == b.first; };
  if (!std::equal(from.tensors.begin(), from.tensors.end(), to.tensors.begin(), to.tensors.end(),
                  same_key)) {
    fail(ErrorCode::bad_data, "the statistics were gathered with other options than {}", first);
  }
  to.samples = checked_add(to.samples, from.samples);
  for (const auto& [key, seen] : from.tensors) to.tensors.at(key).merge(seen);
}

}  // namespace

SavedStatistics detach(analysis::Calibration calibration, const ir::Model& model,
                       const runtime::Watch& watch) {
  SavedStatistics saved{model_digest(model), calibration.samples};
  for_each_watched(model, watch, [&](const TensorKey& key, const ir::Function&, ir::ValueId value) {
    saved.tensors[key] = std::move(calibration.statistics[key.function][value]);
  });
  return saved;
}

analysis::Statistics attach(
    SavedStatistics saved, const ir::Model& model, const analysis::CalibrationOptions& wanted,
    const std::function<std::set<ir::ValueId>(const ir::Function&)>& optional) {
  if (saved.model != model_digest(model)) {
    fail(ErrorCode::bad_data, "the statistics are of another model than {}", model.path);
  }
  analysis::Statistics statistics;
  std::map<std::string, analysis::ChannelAxes> axes;
  std::map<std::string, std::set<ir::ValueId>> may_lack;
  ir::for_each_function(model, [&](const std::string& label, const ir::Function& function) {
    statistics[label];
    if (optional) may_lack[label] = optional(function);
    if (wanted.detail.channels) axes[label] = wanted.detail.channels(function);
  });
  for_each_watched(
      model, wanted.watch, [&](const TensorKey& key, const ir::Function& function, ir::ValueId id) {
        const auto found = saved.tensors.find(key);
        if (found == saved.tensors.end()) {
          if (may_lack[key.function].contains(id)) return;
          fail(ErrorCode::bad_data,
               "the statistics lack the tensor '{}'; calibrate with the options that you quantize "
               "with",
               key.name);
        }
        TensorStatistics& seen = found->second;
        if (!wanted.detail.histograms) seen.histogram.reset();
        const auto axis = axes[key.function].find(id);
        if (axis == axes[key.function].end()) seen.channels.reset();
        if (seen.channels && seen.channels->channels() != function[id].type.shape[axis->second]) {
          fail(ErrorCode::bad_data, "the statistics of '{}' do not have its shape", key.name);
        }
        if (seen.observations > 0) statistics[key.function][id] = std::move(seen);
      });
  return statistics;
}

std::string encode_statistics(const SavedStatistics& saved) {
  MessageWriter message;
  message.bytes(file::kModel, bytes_of(saved.model)).integer(file::kSamples, saved.samples);
  for (const auto& [key, seen] : saved.tensors) {
    MessageWriter fields;
    fields.text(tensor::kFunction, key.function)
        .text(tensor::kName, key.name)
        .integer(tensor::kOccurrence, key.occurrence)
        .fp32(tensor::kLow, seen.range.low)
        .fp32(tensor::kHigh, seen.range.high)
        .integer(tensor::kHasInfinity, seen.has_infinity ? 1 : 0)
        .integer(tensor::kObservations, seen.observations)
        .integer(tensor::kElements, seen.elements);
    if (seen.histogram) fields.message(tensor::kHistogram, encode(*seen.histogram));
    if (seen.channels) fields.message(tensor::kChannels, encode(*seen.channels));
    message.message(file::kTensors, fields);
  }
  const std::string text = fmt::format("{}{}{}", kSignature, kFileVersion, message.take());
  return text + std::string(bytes_of(digest_of(text)));
}

SavedStatistics read_statistics(std::span<const std::string> paths) {
  std::optional<SavedStatistics> all;
  for (const std::string& path : paths) {
    at_place({.file = path}, [&] {
      const MappedFile mapped(path);
      try {
        SavedStatistics saved = decode(Message(contents_of(mapped.text())));
        if (all) {
          merge(saved, *all, paths[0]);
        } else {
          all = std::move(saved);
        }
      } catch (const Error& error) {
        if (error.code() != ErrorCode::bad_model) throw;
        fail(ErrorCode::bad_data, "the statistics are damaged: {}", error.message());
      }
    });
  }
  if (!all) fail(ErrorCode::bad_argument, "there are no files of statistics to read");
  return std::move(*all);
}

}  // namespace russet::optimize
