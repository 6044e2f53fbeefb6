#include "data/npy.h"

#include <bit>
#include <charconv>

#include "base/convert.h"
#include "base/fail.h"

namespace russet::data {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t kLongestHeader = 1 << 20;
constexpr size_t kAlignment = 64;

constexpr std::pair<std::string_view, DType> kTypes[] = {
    {"f2", DType::fp16},   {"f4", DType::fp32},   {"f8", DType::fp64},   {"i1", DType::int8},
    {"i2", DType::int16},  {"i4", DType::int32},  {"i8", DType::int64},  {"u1", DType::uint8},
    {"u2", DType::uint16}, {"u4", DType::uint32}, {"u8", DType::uint64}, {"b1", DType::boolean},
};

void check_header(bool condition) {
  if (!condition) fail(ErrorCode::bad_data, "the .npy header is damaged; save the array again");
}

/// Reads the Python dict literal that a header is.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : text_(text) {}

  NpyHeader parse() {
    unsigned seen = 0;
    check_header(accept("{"));
    while (!accept("}")) {
      const std::string_view key = quoted();
      check_header(accept(":"));
      if (key == "descr") {
        seen |= 1U;
        parse_type();
      } else if (key == "shape") {
        seen |= 2U;
        parse_shape();
      } else {
        seen |= 4U;
        header_.fortran_order = accept("True");
        check_header(key == "fortran_order" && (header_.fortran_order || accept("False")));
      }
      accept(",");
    }
    check_header(seen == 7U);
    return header_;
  }

 private:
  bool accept(std::string_view token) {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t\n"), text_.size()));
    if (!text_.starts_with(token)) return false;
    text_.remove_prefix(token.size());
    return true;
  }

  std::string_view quoted() {
    check_header(accept("'") || accept("\""));
    const std::string_view word = text_.substr(0, text_.find_first_of("'\""));
    check_header(word.size() < text_.size());
    text_.remove_prefix(word.size() + 1);
    return word;
  }

  void parse_type() {
    if (accept("[")) {
      fail(ErrorCode::bad_data, "the array holds records; save each field as an array of its own");
    }
    const std::string_view type = quoted();
    const std::string_view code = type.substr(type.find_first_of("<>|=") == 0 ? 1 : 0);
    header_.swapped = type.starts_with('>');
    for (const auto& [name, dtype] : kTypes) {
      header_.dtype = dtype;
      if (name == code) return;
    }
    if (code.starts_with('O')) {
      fail(ErrorCode::bad_data,
           "the array holds pickled Python objects, which are not safe to load; save arrays of "
           "numbers, as with numpy.savez(path, **inputs)");
    }
    fail(ErrorCode::bad_data, "the array has the type '{}'; convert it to float32 or int32", type);
  }

  void parse_shape() {
    header_.shape = {};
    check_header(accept("("));
    while (!accept(")")) {
      int64_t size = -1;
      const char* end = std::from_chars(text_.data(), text_.data() + text_.size(), size).ptr;
      check_header(size >= 0);
      text_.remove_prefix(end - text_.data());
      if (header_.shape.rank() == Shape::kMaxRank) {
        fail(ErrorCode::bad_data, "the array has more than {} dimensions", Shape::kMaxRank);
      }
      header_.shape.push_back(size);
      accept("L");  // Python 2 wrote these.
      accept(",");
    }
  }

  std::string_view text_;
  NpyHeader header_;
};

}  // namespace

NpyHeader read_npy_header(Stream& stream) {
  const std::string start = stream.read_text(kNpyMagic.size() + 2);
  check_header(start.starts_with(kNpyMagic));
  const int version = static_cast<uint8_t>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3) {
    fail(ErrorCode::bad_data, "the .npy format's version is {}; only 1 to 3 are known", version);
  }
  int64_t length = 0;
  stream.read(std::as_writable_bytes(std::span(&length, 1)).first(version == 1 ? 2 : 4));
  check_header(length <= kLongestHeader);
  const std::string text = stream.read_text(length);
  const NpyHeader header = HeaderParser(text).parse();

  // The size must not overflow. Empty axes count as 1, so that no slice or stride does either.
  int64_t bound = bit_width(header.dtype);
  for (const int64_t size : header.shape) {
    check_header(!__builtin_mul_overflow(bound, std::max<int64_t>(size, 1), &bound));
  }
  stream.expect(byte_size(header.dtype, header.shape.count()));
  return header;
}

std::string npy_type(DType dtype) {
  for (const auto& [name, known] : kTypes) {
    if (known == dtype) return fmt::format("{}{}", bit_width(dtype) == 8 ? '|' : '<', name);
  }
  fail(ErrorCode::unsupported, "NumPy has no type for {}", dtype);
}

std::string make_npy_header(std::string_view type, const Shape& shape) {
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': (", type);
  for (const int64_t size : shape) text += fmt::format("{},", size);
  text += ")}";
  // The magic is followed by two bytes of version and two of length.
  const size_t unpadded = kNpyMagic.size() + 4 + text.size() + 1;
  text.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ');
  text += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size() % 256),
                                          static_cast<char>(text.size() / 256)};
  return std::string(kNpyMagic) + version_and_length + text;
}

}  // namespace russet::data
