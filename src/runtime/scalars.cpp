#include "runtime/scalars.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/half.hpp"
#include "support/text.hpp"

namespace polyloom::runtime {
namespace {

template <class T>
T read_as(const void* bytes, size_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(bytes) + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void write_as(T value, void* bytes, size_t index = 0) {
  std::memcpy(static_cast<std::byte*>(bytes) + index * sizeof(T), &value, sizeof(T));
}

double from_half(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double magnitude = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >= 0x8000 ? -magnitude : magnitude;
}

double load_real(int bits, const void* bytes, size_t index) {
  if (bits == 16) return from_half(read_as<uint16_t>(bytes, index));
  return bits == 32 ? read_as<float>(bytes, index) : read_as<double>(bytes, index);
}

void store_real(double value, int bits, void* bytes, size_t index) {
  if (bits == 16) write_as(to_half(value), bytes, index);
  if (bits == 32) write_as(static_cast<float>(value), bytes, index);
  if (bits == 64) write_as(value, bytes, index);
}

int64_t load_integer(const DType& type, const void* bytes) {
  if (type.bits == 64) return read_as<int64_t>(bytes);
  int64_t value = read_as<uint8_t>(bytes);
  if (type.bits == 16) value = read_as<uint16_t>(bytes);
  if (type.bits == 32) value = read_as<uint32_t>(bytes);
  const int64_t count = int64_t{1} << type.bits;
  return type.kind == DType::Kind::Int && value >= count / 2 ? value - count : value;
}

bool is_past_int64(const Scalar& value) {
  return value.type.kind == DType::Kind::UInt && value.integer < 0;
}

bool integer_fits(const Scalar& value, const DType& type) {
  if (is_past_int64(value)) return type == uint64;
  if (value.integer < 0 && type.kind != DType::Kind::Int) return false;
  if (type.bits == 64) return true;
  const int value_bits = type.is_bool() ? 1 : type.bits - (type.kind == DType::Kind::Int ? 1 : 0);
  const int64_t bound = int64_t{1} << value_bits;
  return -bound <= value.integer && value.integer < bound;
}

void store_integer(Name argument, const Scalar& value, const DType& type, void* bytes) {
  const auto bits = static_cast<uint64_t>(value.integer);
  if (!integer_fits(value, type)) {
    throw Error(
        ErrorKind::ArgumentValue,
        fmt::format("{} = {} does not fit its type, {}", argument,
                    is_past_int64(value) ? std::to_string(bits) : std::to_string(value.integer),
                    to_string(type)));
  }
  if (type.bits == 8) write_as(static_cast<uint8_t>(bits), bytes);
  if (type.bits == 16) write_as(static_cast<uint16_t>(bits), bytes);
  if (type.bits == 32) write_as(static_cast<uint32_t>(bits), bytes);
  if (type.bits == 64) write_as(bits, bytes);
}

}  // namespace

Scalar load_scalar(const DType& type, const void* bytes) {
  Scalar value;
  value.type = type;
  if (type.is_complex()) {
    value.real = load_real(type.bits / 2, bytes, 0);
    value.imaginary = load_real(type.bits / 2, bytes, 1);
  } else if (type.is_float()) {
    value.real = load_real(type.bits, bytes, 0);
  } else {
    value.integer = load_integer(type, bytes);
  }
  return value;
}

void store_scalar(Name argument, const Scalar& value, const DType& type, void* bytes) {
  const auto rank = [](const DType& of) { return of.is_complex() ? 2 : of.is_float() ? 1 : 0; };
  if (!type.is_number() || type.is_vector() || rank(value.type) > rank(type)) {
    throw Error(ErrorKind::ArgumentType, fmt::format("'{}' must be {}, not {}", argument,
                                                     to_string(type), to_string(value.type)));
  }
  if (rank(type) == 0) return store_integer(argument, value, type, bytes);
  double real = value.real;
  if (rank(value.type) == 0) {
    real = is_past_int64(value) ? static_cast<double>(static_cast<uint64_t>(value.integer))
                                : static_cast<double>(value.integer);
  }
  store_real(real, type.bits / rank(type), bytes, 0);
  if (type.is_complex()) store_real(value.imaginary, type.bits / 2, bytes, 1);
}

}  // namespace polyloom::runtime
