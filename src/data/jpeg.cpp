#include <cstdio>
#include <memory>

// These need <cstdio>, and must come in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "data/image_file.h"

namespace russet::data {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr std::string_view kExifPrefix("Exif\0\0", 6);

[[noreturn]] void on_error(j_common_ptr decoder) {
  char message[JMSG_LENGTH_MAX];
  decoder->err->format_message(decoder, message);
  static_cast<DecoderGuard*>(decoder->client_data)->abort(message);
}

/// Treats most warnings as errors, since libjpeg would go on with invented pixels.
void on_message(j_common_ptr decoder, int level) {
  const int code = decoder->err->msg_code;
  const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                        code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
  if (level < 0 && !harmless) on_error(decoder);
}

std::string_view exif_of(const jpeg_decompress_struct& decoder) {
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(kExifPrefix)) return data.substr(kExifPrefix.size());
  }
  return {};
}

/// JPEG files store CMYK inverted, so red is C * K / 255, and likewise green and blue.
Tensor cmyk_to_rgb(const Tensor& inks) {
  Tensor rgb(DType::uint8, {inks.shape()[0], inks.shape()[1], 3});
  const uint8_t* from = inks.values<uint8_t>().data();
  const std::span<uint8_t> to = rgb.mutable_values<uint8_t>();
  for (size_t i = 0; i < to.size(); i += 3, from += 4) {
    for (size_t channel = 0; channel < 3; ++channel) {
      to[i + channel] = static_cast<uint8_t>((from[channel] * from[3] + 127) / 255);
    }
  }
  return rgb;
}

}  // namespace

Tensor decode_jpeg(std::string_view file) {
  DecoderGuard guard;
  jpeg_error_mgr errors = {};
  jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors), .client_data = &guard};
  errors.error_exit = on_error;
  errors.emit_message = on_message;
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &decoder, jpeg_destroy_decompress);

  guard.run([&] {
    jpeg_create_decompress(&decoder);
    jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_save_markers(&decoder, kExifMarker, 0xFFFF);
    jpeg_read_header(&decoder, TRUE);
    // Only grey, RGB and CMYK come with a colour space.
    if (decoder.out_color_space == JCS_UNKNOWN) guard.abort("unknown colour space");
  });
  check_image_size(decoder.image_width, decoder.image_height);

  Tensor pixels(DType::uint8, {decoder.image_height, decoder.image_width, decoder.num_components});
  uint8_t* const rows = pixels.mutable_values<uint8_t>().data();
  const int64_t row_size = pixels.shape().strides()[0];
  guard.run([&] {
    jpeg_start_decompress(&decoder);
    while (decoder.output_scanline < decoder.output_height) {
      uint8_t* row = rows + decoder.output_scanline * row_size;
      jpeg_read_scanlines(&decoder, &row, 1);
    }
  });
  return orient(decoder.num_components == 4 ? cmyk_to_rgb(pixels) : pixels, exif_of(decoder));
}

}  // namespace russet::data
