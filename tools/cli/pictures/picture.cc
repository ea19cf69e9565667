#include "tools/cli/pictures/picture.h"

#include <libexif/exif-data.h>
#include <png.h>
#include <turbojpeg.h>

#include <cstring>

#include "formats/files.h"
#include "framework/messages.h"

namespace scull::cli {
namespace {

constexpr std::string_view kJpegStart = "\xff\xd8\xff";
constexpr std::string_view kPngStart = "\x89PNG";
constexpr int64_t kMostPixels = int64_t{1} << 28;
constexpr int kWhite = 255;

Picture Blank(int64_t height, int64_t width) {
  SCULL_CHECK(height * width <= kMostPixels, "{} by {} pixels are too many", width, height);
  return {height, width, std::vector<uint8_t>(3 * height * width)};
}

const uint8_t* Unsigned(std::string_view bytes) { return reinterpret_cast<const uint8_t*>(bytes.data()); }

// `exif` is a JPEG file, or begins as its EXIF segment does.
Picture Upright(Picture stored, std::string_view exif) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(Unsigned(exif), exif.size()), exif_data_unref);
  const ExifEntry* entry =
      data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  const int orientation = entry == nullptr || entry->size < 2
                              ? 1
                              : exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  if (orientation <= 1 || orientation > 8) return stored;
  const bool transposes = orientation >= 5;
  const bool mirrors_across = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirrors_down = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Picture upright = transposes ? Blank(stored.width, stored.height) : Blank(stored.height, stored.width);
  for (int64_t y = 0; y < stored.height; ++y) {
    for (int64_t x = 0; x < stored.width; ++x) {
      std::copy_n(
          stored.at(mirrors_down ? stored.height - 1 - y : y, mirrors_across ? stored.width - 1 - x : x), 3,
          transposes ? upright.at(x, y) : upright.at(y, x));
    }
  }
  return upright;
}

Picture DecodeJpeg(std::string_view bytes) {
  const std::unique_ptr<void, int (*)(tjhandle)> decoder(tjInitDecompress(), tjDestroy);
  const auto check = [&](int status) {
    // Some cameras leave bytes between the segments, which harm no pixel.
    const std::string_view message = status == 0 ? "" : tjGetErrorStr2(decoder.get());
    SCULL_CHECK(status == 0 || (tjGetErrorCode(decoder.get()) == TJERR_WARNING &&
                                message.find("extraneous") != std::string_view::npos),
                "this JPEG file is damaged: {}", message);
  };
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int colours = 0;
  check(tjDecompressHeader3(decoder.get(), Unsigned(bytes), bytes.size(), &width, &height, &subsampling,
                            &colours));
  SCULL_CHECK(width > 0 && height > 0, "this JPEG file is damaged: it has no pixels");
  Picture picture = Blank(height, width);
  const bool is_for_print = colours == TJCS_CMYK || colours == TJCS_YCCK;
  std::vector<uint8_t> inks(is_for_print ? 4 * picture.height * width : 0);
  check(tjDecompress2(decoder.get(), Unsigned(bytes), bytes.size(),
                      (is_for_print ? inks : picture.pixels).data(), width, 0, height,
                      is_for_print ? TJPF_CMYK : TJPF_RGB, 0));
  // Such files store how much light each ink leaves.
  for (size_t i = 0; i < picture.pixels.size() && is_for_print; ++i)
    picture.pixels[i] = inks[i / 3 * 4 + i % 3] * inks[i / 3 * 4 + 3] / kWhite;
  return Upright(std::move(picture), bytes);
}

class Png {
 public:
  Png(std::string_view bytes, int transforms) : unread_(bytes) {
    png_set_read_fn(png_.read, this, [](png_structp png, png_bytep to, size_t count) {
      std::string_view& unread = static_cast<Png*>(png_get_io_ptr(png))->unread_;
      if (count > unread.size()) png_error(png, "it is cut short");
      unread.remove_prefix(unread.copy(reinterpret_cast<char*>(to), count));
    });
    // The header comes first, with the width and the height at these places.
    if (bytes.size() >= 24)
      SCULL_CHECK(
          int64_t{png_get_uint_32(Unsigned(bytes) + 16) >> 1} * png_get_uint_32(Unsigned(bytes) + 20) <=
              kMostPixels / 2,
          "it has too many pixels");
    SCULL_CHECK(Read(transforms), "this PNG file is damaged: {}", complaint_);
  }

  int channels() const { return png_get_channels(png_.read, png_.info); }
  int bytes_of_channel() const { return png_get_bit_depth(png_.read, png_.info) / 8; }

  // Calls convert(a stored pixel, its three colours).
  template <typename Convert>
  Picture ToPicture(const Convert& convert) const {
    Picture picture =
        Blank(png_get_image_height(png_.read, png_.info), png_get_image_width(png_.read, png_.info));
    const png_bytep* rows = png_get_rows(png_.read, png_.info);
    const int64_t size = int64_t{channels()} * bytes_of_channel();
    for (int64_t y = 0; y < picture.height; ++y) {
      for (int64_t x = 0; x < picture.width; ++x) convert(rows[y] + x * size, picture.at(y, x));
    }
    png_uint_32 length = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_.read, png_.info, &length, &exif) == 0) return picture;
    return Upright(std::move(picture),
                   std::string("Exif\0\0", 6).append(reinterpret_cast<const char*>(exif), length));
  }

 private:
  struct Handles {
    explicit Handles(Png* owner)
        : read(png_create_read_struct(
              PNG_LIBPNG_VER_STRING, owner,
              [](png_structp png, const char* message) {
                static_cast<Png*>(png_get_error_ptr(png))->complaint_ = message;
                png_longjmp(png, 1);
              },
              [](png_structp, const char*) {})),
          info(png_create_info_struct(read)) {}
    Handles(const Handles&) = delete;
    Handles& operator=(const Handles&) = delete;
    ~Handles() { png_destroy_read_struct(&read, &info, nullptr); }

    png_structp read;
    png_infop info;
  };

  bool Read(int transforms) {
    if (setjmp(png_jmpbuf(png_.read)) != 0) return false;  // NOLINT(*setjmp*): libpng has no other way.
    png_read_png(png_.read, png_.info, transforms, nullptr);
    return true;
  }

  std::string_view unread_;
  std::string complaint_;
  Handles png_{this};
};

Picture DecodePng(std::string_view bytes) {
  const Png png(bytes, PNG_TRANSFORM_EXPAND | PNG_TRANSFORM_SCALE_16 | PNG_TRANSFORM_GRAY_TO_RGB);
  return png.ToPicture([has_alpha = png.channels() == 4](const uint8_t* stored, uint8_t* colours) {
    const int opacity = has_alpha ? stored[3] : kWhite;
    for (int i = 0; i < 3; ++i)
      colours[i] = (stored[i] * opacity + kWhite * (kWhite - opacity) + kWhite / 2) / kWhite;
  });
}

Picture DecodeMask(std::string_view bytes) {
  SCULL_CHECK(bytes.starts_with(kPngStart), "a mask must be a PNG file, as JPEG blurs its classes");
  const Png png(bytes, PNG_TRANSFORM_PACKING | PNG_TRANSFORM_STRIP_ALPHA);
  const int64_t size = png.bytes_of_channel();
  return png.ToPicture([size, is_grey = png.channels() == 1](const uint8_t* stored, uint8_t* colours) {
    SCULL_CHECK(is_grey || std::equal(stored, stored + 2 * size, stored + size),
                "a mask must be grey or have a palette, but this one has colours");
    SCULL_CHECK(size == 1 || stored[0] == 0, "a mask's classes must be below 256");
    std::fill_n(colours, 3, stored[size - 1]);
  });
}

Picture DecodeFile(const std::filesystem::path& path, Picture (*decode)(std::string_view)) {
  return Concerning(path.string(), [&] {
    internal::FileSource file(path);
    return decode(file.ReadString(file.remaining(), "the picture"));
  });
}

}  // namespace

bool IsPicture(const std::filesystem::path& path) {
  const std::string head =
      internal::IsFile(path)
          ? Concerning(path.string(), [&] { return internal::FileSource(path).Head(kPngStart.size()); })
          : "";
  return head.starts_with(kJpegStart) || head.starts_with(kPngStart);
}

Picture ReadPicture(const std::filesystem::path& path) {
  return DecodeFile(path, [](std::string_view bytes) {
    SCULL_CHECK(bytes.starts_with(kJpegStart) || bytes.starts_with(kPngStart),
                "this is neither a JPEG nor a PNG file");
    return bytes.starts_with(kJpegStart) ? DecodeJpeg(bytes) : DecodePng(bytes);
  });
}

Picture ReadMask(const std::filesystem::path& path) { return DecodeFile(path, DecodeMask); }

}  // namespace scull::cli
