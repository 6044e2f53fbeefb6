#include "formats/protobuf.h"

#include <algorithm>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/fail.h"
#include "formats/utf8.h"

namespace russet::formats {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are used as files store them");

constexpr int kMapKey = 1;
constexpr int kMapValue = 2;

[[noreturn]] void fail_damaged() {
  fail(ErrorCode::bad_model, "the model specification is damaged or cut short");
}

/// Removes a varint from the front of `bytes`.
int64_t pop_varint(std::string_view& bytes) try {
  const char* next = bytes.data();
  const uint64_t value = protozero::decode_varint(&next, next + bytes.size());
  bytes.remove_prefix(next - bytes.data());
  return static_cast<int64_t>(value);
} catch (const protozero::exception&) {
  fail_damaged();
}

template <typename Float>
Float load(std::string_view payload) {
  Float value = 0;
  if (!payload.empty()) std::memcpy(&value, payload.data(), sizeof value);
  return value;
}

}  // namespace

Message::Message(std::string_view encoded) try {
  if (!encoded.empty()) fields_.reserve(4);
  protozero::pbf_reader reader(encoded.data(), encoded.size());
  const auto position = [&] { return encoded.data() + (encoded.size() - reader.length()); };
  for (const char* start = position(); reader.next(); start = position()) {
    Field field{static_cast<int>(reader.tag()), static_cast<Wire>(reader.wire_type()), false};
    const char* payload = position();
    if (field.wire == Wire::bytes) {
      payload = reader.get_view().data();
    } else {
      reader.skip();
    }
    field.whole = {start, position()};
    field.payload = {payload, position()};
    fields_.push_back(field);
  }
} catch (const protozero::exception&) {
  fail_damaged();
}

bool Message::has(int number) const {
  return std::any_of(fields_.begin(), fields_.end(),
                     [&](const Field& field) { return field.number == number; });
}

int Message::highest_number() const {
  int highest = 0;
  for (const Field& field : fields_) highest = std::max(highest, field.number);
  return highest;
}

std::string_view Message::single(int number, Wire wire) {
  const Field* found = nullptr;
  for (Field& field : fields_) {
    if (field.number != number) continue;
    // Protobuf would merge two messages. No writer of models splits one, so that is refused.
    if (field.wire != wire || (found != nullptr && wire == Wire::bytes)) fail_damaged();
    field.read = true;
    found = &field;
  }
  return found != nullptr ? found->payload : std::string_view();
}

int64_t Message::integer(int number) {
  std::string_view payload = single(number, Wire::varint);
  return payload.empty() ? 0 : pop_varint(payload);
}

float Message::fp32(int number) { return load<float>(single(number, Wire::fixed32)); }

double Message::fp64(int number) { return load<double>(single(number, Wire::fixed64)); }

std::string_view Message::bytes(int number) { return single(number, Wire::bytes); }

std::string Message::text(int number) { return std::string(checked_utf8(bytes(number))); }

std::vector<std::string_view> Message::repeated(int number) {
  std::vector<std::string_view> payloads;
  for (Field& field : fields_) {
    if (field.number != number) continue;
    field.read = true;
    payloads.push_back(field.payload);
  }
  return payloads;
}

std::vector<std::string> Message::texts(int number) {
  std::vector<std::string> values;
  for (const std::string_view payload : repeated(number)) {
    values.emplace_back(checked_utf8(payload));
  }
  return values;
}

std::vector<int64_t> Message::integers(int number) {
  std::vector<int64_t> values;
  for (std::string_view payload : repeated(number)) {
    while (!payload.empty()) values.push_back(pop_varint(payload));
  }
  return values;
}

std::string Message::floats(int number) {
  std::string values;
  for (const std::string_view payload : repeated(number)) values += payload;
  return values;
}

std::vector<double> Message::doubles(int number) {
  const std::string bytes = floats(number);
  if (bytes.size() % sizeof(double) != 0) fail_damaged();
  std::vector<double> values(bytes.size() / sizeof(double));
  bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
  return values;
}

Message::Map Message::map(int number) {
  Map entries;
  for (const std::string_view payload : repeated(number)) {
    Message entry(payload);
    entries[checked_utf8(entry.bytes(kMapKey))] = entry.bytes(kMapValue);
  }
  return entries;
}

std::map<std::string, std::string> Message::text_map(int number) {
  std::map<std::string, std::string> entries;
  for (const auto& [key, value] : map(number)) entries.emplace(key, checked_utf8(value));
  return entries;
}

std::string Message::rest() const {
  std::string encoded;
  for (const Field& field : fields_) {
    if (!field.read) encoded += field.whole;
  }
  return encoded;
}

MessageWriter& MessageWriter::integer(int number, int64_t value) {
  return value == 0 ? *this : varint(number, value);
}

MessageWriter& MessageWriter::text(int number, std::string_view value) {
  return value.empty() ? *this : bytes(number, value);
}

MessageWriter& MessageWriter::varint(int number, int64_t value) {
  protozero::pbf_writer(encoded_).add_int64(number, value);
  return *this;
}

MessageWriter& MessageWriter::fp32(int number, float value) {
  protozero::pbf_writer(encoded_).add_float(number, value);
  return *this;
}

MessageWriter& MessageWriter::fp64(int number, double value) {
  protozero::pbf_writer(encoded_).add_double(number, value);
  return *this;
}

MessageWriter& MessageWriter::bytes(int number, std::string_view value) {
  if (encoded_.size() + value.size() > INT32_MAX) {
    fail(ErrorCode::unsupported, "the model specification would pass protobuf's limit of 2 GiB");
  }
  protozero::pbf_writer(encoded_).add_bytes(number, value.data(), value.size());
  return *this;
}

MessageWriter& MessageWriter::integers(int number, std::span<const int64_t> values) {
  protozero::pbf_writer(encoded_).add_packed_int64(number, values.begin(), values.end());
  return *this;
}

MessageWriter& MessageWriter::map_entry(int number, std::string_view key, std::string_view value) {
  return message(number, MessageWriter().bytes(kMapKey, key).bytes(kMapValue, value));
}

MessageWriter& MessageWriter::fields(std::string_view encoded) {
  encoded_ += encoded;
  return *this;
}

UnknownFields UnknownFields::unpack(std::string_view packed) {
  Message message(packed);
  return {std::string(message.bytes(1)), std::string(message.bytes(2))};
}

std::string UnknownFields::pack() const {
  return MessageWriter().text(1, outer).text(2, inner).take();
}

}  // namespace russet::formats
