#include "cpu/weight_cache.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"
#include "base/convert.h"
#include "base/fail.h"
#include "base/paths.h"
#include "ir/fingerprint.h"
#include "russet/internal/text.h"

namespace russet::cpu {

/// Changes with the library's sources and its compiler. See cmake/build_digest.cmake.
const char* build_digest();

namespace {

using Tensors = WeightCache::Tensors;

/// A few milliseconds of preparing.
constexpr int64_t kFewestElements = int64_t{1} << 20U;
/// Preparing an element takes at least as long as hashing so many bytes.
constexpr int64_t kHashedBytesPerElement = 16;

// The entry's one file holds a count, a record for each tensor, and then their elements. Only the
// build that wrote it ever reads it, after the cache has checked every byte.
constexpr const char* kFile = "weights";
constexpr int64_t kAlignment = AlignedBuffer::kAlignment;

struct Record {
  Digest name;
  int64_t offset;
  int32_t dtype;
  int32_t rank;
  int64_t sizes[Shape::kMaxRank];
};

void write_tensors(const Tensors& tensors, const CacheDraft& draft) {
  static constexpr std::byte kPadding[kAlignment] = {};
  const int64_t count = std::ssize(tensors);
  std::vector<Record> records(count);
  std::vector<std::span<const std::byte>> parts = {std::as_bytes(std::span(&count, 1)),
                                                   std::as_bytes(std::span(records))};
  int64_t end = std::ssize(parts[0]) + std::ssize(parts[1]);
  auto record = records.begin();
  for (const auto& [name, tensor] : tensors) {
    const int64_t offset = round_up(end, kAlignment);
    *record = {name, offset, static_cast<int32_t>(tensor.dtype()), tensor.shape().rank(), {}};
    std::copy(tensor.shape().begin(), tensor.shape().end(), (record++)->sizes);
    parts.emplace_back(kPadding, offset - end);
    parts.push_back(tensor.bytes());
    end = offset + std::ssize(tensor.bytes());
  }
  draft.write(kFile, parts);
}

/// The tensors keep the entry in use.
Tensors map_tensors(CacheEntry found) {
  const auto entry = std::make_shared<CacheEntry>(std::move(found));
  const std::span<const std::byte> file = entry->map(kFile);
  const auto at = [&](int64_t offset, int64_t size) {
    require(offset >= 0 && checked_add(offset, size) <= std::ssize(file), "{}/{} is cut short",
            entry->path(), kFile);
    return file.data() + offset;
  };
  int64_t count = 0;
  std::memcpy(&count, at(0, sizeof count), sizeof count);
  Tensors tensors;
  for (int64_t i = 0; i < count; ++i) {
    Record record{};
    std::memcpy(&record, at(sizeof count + i * sizeof record, sizeof record), sizeof record);
    const auto dtype = static_cast<DType>(record.dtype);
    const Shape shape(std::span(record.sizes, std::clamp(record.rank, 0, Shape::kMaxRank)));
    tensors[record.name] =
        Tensor(dtype, shape, at(record.offset, byte_size(dtype, shape.count())), entry);
  }
  return tensors;
}

int64_t bytes_of(const Tensors& tensors) {
  int64_t bytes = 0;
  for (const auto& [name, tensor] : tensors) bytes += std::ssize(tensor.bytes());
  return bytes;
}

int64_t cost_of_key(const ir::Function& function) {
  int64_t bytes = 0;
  for (const ir::Value& value : function.values) {
    if (!value.constant || value.constant->dtype() == DType::string) continue;
    bytes = checked_add(bytes, byte_size(value.constant->dtype(), value.constant->shape().count()));
  }
  return std::max(kFewestElements, bytes / kHashedBytesPerElement);
}

}  // namespace

WeightCache::WeightCache(const ops::Scope& constants, Precision precision, backend::Caching caching)
    : constants_(constants),
      precision_(precision),
      caching_(std::move(caching)),
      cost_of_key_(cost_of_key(constants.function())) {}

Tensor WeightCache::fetch(const std::vector<ir::ValueId>& sources, const std::string& form,
                          FunctionRef<Tensor()> make) {
  int64_t cost = 0;
  for (const ir::ValueId id : sources) cost = checked_add(cost, constants_.shape(id).count());
  if (phase_ == Phase::counting) {
    cost_ = checked_add(cost_, cost);
    if (cost_ < cost_of_key_) return make();
    look_up();
  }

  const Digest name = Hasher().add(std::as_bytes(std::span(sources))).add(form).digest();
  if (const auto found = tensors_.find(name); found != tensors_.end()) return found->second;
  Tensor made = make();
  if (phase_ == Phase::collecting) {
    tensors_.emplace(name, made);
    cost_ += cost;
    worth_saving_ = cost_ >= cost_of_key_;
  }
  return made;
}

void WeightCache::save() {
  if (!worth_saving_.exchange(false)) return;
  phase_ = Phase::finished;
  try {
    publish(std::exchange(tensors_, {}));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    caching_.on_failure(error);
  }
}

std::string WeightCache::make_key() const {
  return fmt::format("weights of {}, precision {}, for {}, by {}",
                     to_hex(ir::fingerprint(constants_.function())), static_cast<int>(precision_),
                     instruction_set(), build_digest());
}

void WeightCache::look_up() {
  phase_ = Phase::finished;
  cost_ = 0;
  try {
    const Cache cache(caching_.options);
    key_ = make_key();
    if (std::optional<CacheEntry> entry = cache.find(key_)) {
      tensors_ = map_tensors(std::move(*entry));
      if (caching_.on_entry) caching_.on_entry(bytes_of(tensors_));
    } else {
      phase_ = Phase::collecting;
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    caching_.on_failure(error);
  }
}

void WeightCache::publish(const Tensors& tensors) const {
  const int64_t bytes = bytes_of(tensors);
  if (bytes >= caching_.options.size_limit) {
    throw Error(ErrorCode::bad_argument,
                fmt::format("its prepared weights take {}, but the cache's limit is {}",
                            format_bytes(bytes), format_bytes(caching_.options.size_limit)),
                {.file = caching_.model});
  }
  // Constants are mapped, so a file that is overwritten in place changes them under the key.
  if (make_key() != key_) {
    throw Error(ErrorCode::bad_model, "it changed while it was prepared", {.file = caching_.model});
  }
  Cache(caching_.options).store(key_, absolute_path(caching_.model), [&](const CacheDraft& draft) {
    write_tensors(tensors, draft);
  });
  if (caching_.on_entry) caching_.on_entry(bytes);
}

}  // namespace russet::cpu
