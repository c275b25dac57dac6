#include "npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "polyloom/error.hpp"

namespace polyloom::cli {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// As a header spells it, such as "<f4". Empty if the format has no such type.
std::string descriptor_of(const DType& type) {
  if (!type.is_number() || type.is_vector()) return {};
  return fmt::format("{}{}{}", type.size() == 1 ? '|' : '<', to_string(type).front(), type.size());
}

/// The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
class NpyReader {
 public:
  NpyReader(std::string_view bytes, const std::string& path) : path_(path) {
    constexpr size_t length_at = npy_magic.size() + 2;
    if (!bytes.starts_with(npy_magic) || bytes.size() < length_at + 4) fail("is not a .npy file");
    const size_t header_at = length_at + (bytes[npy_magic.size()] == 1 ? 2 : 4);
    size_t length = 0;
    for (size_t i = header_at; i-- > length_at;) length = 256 * length + uint8_t(bytes[i]);
    if (length > bytes.size() - header_at) fail("is cut short");
    header_ = bytes.substr(header_at, length);
    elements_ = bytes.substr(header_at + length);
  }

  [[nodiscard]] Array array() const {
    ArrayView layout = {.type = type(), .shape = shape()};
    layout.strides = layout.shape;
    const bool first_is_fastest = field("'fortran_order':").starts_with("True");
    int64_t bytes = layout.type.size();
    for (size_t i = 0; i < layout.shape.size(); ++i) {
      const size_t axis = first_is_fastest ? i : layout.shape.size() - 1 - i;
      layout.strides[axis] = bytes;
      if (__builtin_mul_overflow(bytes, std::max<int64_t>(layout.shape[axis], 1), &bytes)) {
        fail("has an impossible shape");
      }
    }
    const size_t size = layout.size() == 0 ? 0 : static_cast<size_t>(bytes);
    if (size > elements_.size()) fail("is cut short");
    Array array = Array::zeros_like(layout);
    std::memcpy(array.data, elements_.data(), size);
    return array;
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw Error(ErrorKind::ArgumentValue, fmt::format("'{}' {}", path_, problem));
  }

  static std::string_view skip(std::string_view text, std::string_view characters) {
    return text.substr(std::min(text.find_first_not_of(characters), text.size()));
  }

  /// The rest of the header after `key`.
  [[nodiscard]] std::string_view field(std::string_view key) const {
    const size_t at = header_.find(key);
    if (at == std::string_view::npos) fail("has a damaged header");
    return skip(header_.substr(at + key.size()), " ");
  }

  [[nodiscard]] DType type() const {
    const std::string_view descriptor = field("'descr':");
    for (const DType& type : {boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64,
                              float16, float32, float64, complex64, complex128}) {
      if (descriptor.starts_with(fmt::format("'{}'", descriptor_of(type)))) return type;
    }
    fail("must hold little-endian numbers");
  }

  [[nodiscard]] Dims shape() const {
    Dims shape;
    for (std::string_view rest = skip(field("'shape':"), "( "); !rest.starts_with(')');) {
      int64_t extent = -1;
      const char* end = std::from_chars(rest.data(), rest.data() + rest.size(), extent).ptr;
      if (extent < 0) fail("has a damaged header");
      shape.push_back(extent);
      rest = skip(rest.substr(static_cast<size_t>(end - rest.data())), ", ");
    }
    return shape;
  }

  const std::string& path_;
  std::string_view header_;
  std::string_view elements_;
};

[[noreturn]] void throw_file_error(const char* action, const std::string& path,
                                   const std::string& reason) {
  throw Error(ErrorKind::General, fmt::format("cannot {} '{}': {}", action, path, reason));
}

}  // namespace

Array parse_npy(std::string_view bytes, const std::string& path) {
  return NpyReader(bytes, path).array();
}

Array read_npy(const std::string& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw_file_error("read", path, error.message());
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw_file_error("read", path, std::generic_category().message(errno));
  }
  return parse_npy(bytes, path);
}

void write_npy(const std::string& path, const ArrayView& array) {
  const std::string descriptor = descriptor_of(array.type);
  if (descriptor.empty()) throw_file_error("write", path, "its elements are not plain numbers");
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}",
                                   descriptor, to_string(array.shape));
  // The elements start on a multiple of 64 bytes.
  header.append(63 - (npy_magic.size() + 4 + header.size()) % 64, ' ') += '\n';

  std::ofstream file(path, std::ios::binary);
  file << npy_magic << '\1' << '\0' << char(header.size() % 256) << char(header.size() / 256)
       << header;
  file.write(static_cast<const char*>(array.data), array.size() * array.type.size());
  file.close();
  if (!file) throw_file_error("write", path, std::generic_category().message(errno));
}

}  // namespace polyloom::cli
