#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Protocol buffers without generated code, so that fields which Russet does not know survive.

namespace russet::formats {

/// The fields of one message, as views into its bytes. An absent field reads as zero or empty.
/// Reading a field marks it, and rest() gives those that are left. Damaged bytes throw.
class Message {
 public:
  using Map = std::map<std::string_view, std::string_view>;

  explicit Message(std::string_view encoded);

  bool has(int number) const;
  /// The highest field number present, or 0.
  int highest_number() const;

  int64_t integer(int number);
  float fp32(int number);
  double fp64(int number);
  std::string_view bytes(int number);
  /// Checked to be UTF-8.
  std::string text(int number);
  Message message(int number) { return Message(bytes(number)); }

  std::vector<std::string_view> repeated(int number);
  std::vector<std::string> texts(int number);
  /// Repeated numbers, packed or not. Floats come as their little-endian bytes.
  std::vector<int64_t> integers(int number);
  std::string floats(int number);
  std::vector<double> doubles(int number);
  /// Maps from strings to messages, and to strings.
  Map map(int number);
  std::map<std::string, std::string> text_map(int number);

  /// The fields that nothing has read, as they were encoded.
  std::string rest() const;

 private:
  enum class Wire : uint8_t { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };
  struct Field {
    int number;
    Wire wire;
    bool read;
    std::string_view whole;
    std::string_view payload;
  };

  /// The payload of a field that may occur once, or nothing.
  std::string_view single(int number, Wire wire);

  std::vector<Field> fields_;
};

/// Encodes a message. As in proto3, integer() and text() leave out a zero or an empty string.
class MessageWriter {
 public:
  MessageWriter& integer(int number, int64_t value);
  MessageWriter& text(int number, std::string_view value);

  /// These write the field whatever its value, as repeated fields and members of a oneof need.
  MessageWriter& varint(int number, int64_t value);
  MessageWriter& fp32(int number, float value);
  MessageWriter& fp64(int number, double value);
  MessageWriter& bytes(int number, std::string_view value);
  MessageWriter& message(int number, const MessageWriter& value) {
    return bytes(number, value.encoded_);
  }

  MessageWriter& integers(int number, std::span<const int64_t> values);
  MessageWriter& map_entry(int number, std::string_view key, std::string_view value);
  /// Appends fields that are already encoded.
  MessageWriter& fields(std::string_view encoded);

  std::string take() { return std::move(encoded_); }

 private:
  std::string encoded_;
};

/// The unknown fields of a message and of one inside it, packed into a single string.
struct UnknownFields {
  std::string outer;
  std::string inner;

  static UnknownFields unpack(std::string_view packed);
  std::string pack() const;
};

}  // namespace russet::formats
