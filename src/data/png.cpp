#include <png.h>

#include <cstring>
#include <new>

#include "base/fail.h"
#include "data/image_file.h"

namespace russet::data {
namespace {

[[noreturn]] void on_error(png_structp png, const char* message) {
  static_cast<DecoderGuard*>(png_get_error_ptr(png))->abort(message);
}

/// libpng's warnings are about chunks that do not change the pixels.
void on_warning(png_structp /*png*/, const char* /*message*/) {}

void on_read(png_structp png, png_bytep data, size_t size) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (size > rest.size()) png_error(png, "the file ends too soon");
  std::memcpy(data, rest.data(), size);
  rest.remove_prefix(size);
  // libpng would allocate whatever length a chunk claims.
  if ((png_get_io_state(png) & PNG_IO_CHUNK_HDR) != 0 && png_get_uint_32(data) > rest.size()) {
    png_error(png, "the file ends too soon");
  }
}

/// Text and colour profiles are of no use here, and could unpack to gigabytes.
void skip_metadata_but_exif(png_structp png) {
  static constexpr png_byte kExif[] = "eXIf";
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, kExif, 1);
}

struct PngReader {
  PngReader() = default;
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png = nullptr;
  png_infop info = nullptr;
};

std::string_view exif_of(const PngReader& decoder) {
  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  png_get_eXIf_1(decoder.png, decoder.info, &size, &exif);
  return {reinterpret_cast<const char*>(exif), size};
}

Tensor decode(std::string_view file, bool keeps_indices) {
  DecoderGuard guard;
  PngReader decoder;
  png_structp& png = decoder.png;
  png_infop& info = decoder.info;
  int passes = 0;
  guard.run([&] {
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &guard, on_error, on_warning);
    info = png_create_info_struct(png);
    if (info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png, &file, on_read);
    skip_metadata_but_exif(png);
    png_read_info(png, info);
    if (keeps_indices && png_get_bit_depth(png, info) == 16)
      png_error(png, "a mask has 8 bits at most");
    keeps_indices ? png_set_packing(png) : png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  const int64_t height = png_get_image_height(png, info);
  const int64_t width = png_get_image_width(png, info);
  check_image_size(width, height);

  Tensor pixels(DType::uint8, {height, width, png_get_channels(png, info)});
  uint8_t* const rows = pixels.mutable_values<uint8_t>().data();
  const int64_t row_size = pixels.shape().strides()[0];
  guard.run([&] {
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t y = 0; y < height; ++y) png_read_row(png, rows + y * row_size, nullptr);
    }
    png_read_end(png, info);
  });
  return orient(pixels, exif_of(decoder));
}

}  // namespace

Tensor decode_png(std::string_view file) { return decode(file, false); }
Tensor decode_png_indices(std::string_view file) { return decode(file, true); }

std::string encode_png(const Tensor& pixels, std::span<const Colour> palette) {
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = static_cast<png_uint_32>(pixels.shape()[1]),
                     .height = static_cast<png_uint_32>(pixels.shape()[0]),
                     .format = pixels.shape()[2] == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY,
                     .colormap_entries = static_cast<png_uint_32>(palette.size())};
  if (!palette.empty()) image.format = PNG_FORMAT_RGB_COLORMAP;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, 0);
  if (png_image_write_to_memory(&image, file.data(), &size, 0, pixels.bytes().data(), 0,
                                palette.data()) == 0) {
    fail(ErrorCode::unsupported, "cannot encode a PNG file: {}", image.message);
  }
  file.resize(size);
  return file;
}

}  // namespace russet::data
