// Complex numbers are a struct of two parts in every dialect. The inverse functions follow Kahan,
// "Branch cuts for complex elementary functions" (1987).

#include "emit/recipe.hpp"

namespace polyloom {

std::span<const Recipe> complex_recipes() {
  using enum Recipe::Types;
  static constexpr Recipe recipes[] = {
      {"make", Complex, R"($T $F($E real, $E imag) {
  $T z;
  z.real = real;
  z.imag = imag;
  return z;
})"},
      {"add", Complex, "$T $F($T a, $T b) { return $(make)(a.real + b.real, a.imag + b.imag); }"},
      {"sub", Complex, "$T $F($T a, $T b) { return $(make)(a.real - b.real, a.imag - b.imag); }"},
      {"neg", Complex, "$T $F($T z) { return $(make)(-z.real, -z.imag); }"},
      {"conj", Complex, "$T $F($T z) { return $(make)(z.real, -z.imag); }"},
      {"times_i", Complex, "$T $F($T z) { return $(make)(-z.imag, z.real); }"},
      {"over_i", Complex, "$T $F($T z) { return $(make)(z.imag, -z.real); }"},
      {"mul", Complex, R"($T $F($T a, $T b) {
  return $(make)(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real);
})"},
      {"div", Complex, R"($T $F($T a, $T b) {
  if (b.real == 0 && b.imag == 0) return $(make)(a.real / $[fabs](b.real), a.imag / $[fabs](b.real));
  if ($[fabs](b.real) >= $[fabs](b.imag)) {
    const $E ratio = b.imag / b.real;
    const $E size = b.real + b.imag * ratio;
    return $(make)((a.real + a.imag * ratio) / size, (a.imag - a.real * ratio) / size);
  }
  const $E ratio = b.real / b.imag;
  const $E size = b.imag + b.real * ratio;
  return $(make)((a.real * ratio + a.imag) / size, (a.imag * ratio - a.real) / size);
})"},
      {"equal", Complex,
       "int $F($T a, $T b) { return a.real == b.real && a.imag == b.imag ? 1 : 0; }"},
      {"abs", Complex, "$E $F($T z) { return $[hypot](z.real, z.imag); }"},
      {"isnan", Complex, "int $F($T z) { return $[isnan](z.real) | $[isnan](z.imag); }"},
      {"isinf", Complex, "int $F($T z) { return $[isinf](z.real) | $[isinf](z.imag); }"},
      {"isfinite", Complex, "int $F($T z) { return $[isfinite](z.real) & $[isfinite](z.imag); }"},
      {"sqrt", Complex, R"($T $F($T z) {
  if (z.real == 0 && z.imag == 0) return $(make)(0, z.imag);
  if ($[isinf](z.imag) != 0) return $(make)($[fabs](z.imag), z.imag);
  const $E large = $[sqrt]($[fabs](z.real) / 2 + $[hypot](z.real / 2, z.imag / 2));
  const $E small = $[fabs](z.imag) / (2 * large);
  if (z.real >= 0) return $(make)(large, $[copysign](small, z.imag));
  return $(make)(small, $[copysign](large, z.imag));
})"},
      {"exp", Complex, R"($T $F($T z) {
  const $E size = $[exp](z.real);
  if (z.imag == 0) return $(make)(size, z.imag);
  return $(make)(size * $[cos](z.imag), size * $[sin](z.imag));
})"},
      {"log", Complex, R"($T $F($T z) {
  const $E large = $[fmax]($[fabs](z.real), $[fabs](z.imag));
  const $E small = $[fmin]($[fabs](z.real), $[fabs](z.imag));
  const $E size = $(abs)(z);
  const $E angle = $[atan2](z.imag, z.real);
  if (!(size > 0.75f && size < 1.5f)) return $(make)($[log](size), angle);
  return $(make)($[log1p]((large - 1) * (large + 1) + small * small) / 2, angle);
})"},
      {"log2", Complex, R"($T $F($T z) {
  const $T w = $(log)(z);
  return $(make)(w.real / $[log](($E)2), w.imag / $[log](($E)2));
})"},
      {"log10", Complex, R"($T $F($T z) {
  const $T w = $(log)(z);
  return $(make)(w.real / $[log](($E)10), w.imag / $[log](($E)10));
})"},
      {"pow", Complex, R"($T $F($T base, $T exponent) {
  $T result = $(make)(1, 0);
  if (exponent.imag == 0 && $[fabs](exponent.real) < 100 && exponent.real == (int)exponent.real) {
    for (int rest = (int)$[fabs](exponent.real); rest != 0; rest >>= 1) {
      if ((rest & 1) != 0) result = $(mul)(result, base);
      base = $(mul)(base, base);
    }
    return exponent.real < 0 ? $(div)($(make)(1, 0), result) : result;
  }
  if (base.real == 0 && base.imag == 0 && exponent.real > 0) return $(make)(0, 0);
  return $(exp)($(mul)(exponent, $(log)(base)));
})"},
      {"sinh", Complex, R"($T $F($T z) {
  if (z.imag == 0) return $(make)($[sinh](z.real), z.imag);
  return $(make)($[sinh](z.real) * $[cos](z.imag), $[cosh](z.real) * $[sin](z.imag));
})"},
      {"cosh", Complex, R"($T $F($T z) {
  if (z.imag == 0) return $(make)($[cosh](z.real), 0);
  return $(make)($[cosh](z.real) * $[cos](z.imag), $[sinh](z.real) * $[sin](z.imag));
})"},
      {"tanh", Complex, R"($T $F($T z) {
  if ($[fabs](z.real) > 20) {
    const $E decay = $[exp](-2 * $[fabs](z.real));
    return $(make)(z.real > 0 ? 1 : -1, 4 * $[sin](z.imag) * $[cos](z.imag) * decay);
  }
  const $E t = $[tan](z.imag);
  const $E s = $[sinh](z.real);
  const $E beta = 1 + t * t;
  return $(make)(beta * $[sqrt](1 + s * s) * s / (1 + beta * s * s), t / (1 + beta * s * s));
})"},
      {"sin", Complex, "$T $F($T z) { return $(over_i)($(sinh)($(times_i)(z))); }"},
      {"cos", Complex, "$T $F($T z) { return $(cosh)($(times_i)(z)); }"},
      {"tan", Complex, "$T $F($T z) { return $(over_i)($(tanh)($(times_i)(z))); }"},
      {"asin", Complex, R"($T $F($T z) {
  const $T a = $(sqrt)($(make)(1 - z.real, -z.imag));
  const $T b = $(sqrt)($(make)(1 + z.real, z.imag));
  return $(make)($[atan2](z.real, a.real * b.real - a.imag * b.imag),
                 $[asinh](a.real * b.imag - a.imag * b.real));
})"},
      {"acos", Complex, R"($T $F($T z) {
  const $T a = $(sqrt)($(make)(1 - z.real, -z.imag));
  const $T b = $(sqrt)($(make)(1 + z.real, z.imag));
  return $(make)(2 * $[atan2](a.real, b.real), $[asinh](b.real * a.imag - b.imag * a.real));
})"},
      {"acosh", Complex, R"($T $F($T z) {
  const $T a = $(sqrt)($(make)(z.real - 1, z.imag));
  const $T b = $(sqrt)($(make)(z.real + 1, z.imag));
  return $(make)($[asinh](a.real * b.real + a.imag * b.imag), 2 * $[atan2](a.imag, b.real));
})"},
      {"atanh", Complex, R"($T $F($T z) {
  const $E x = $[fabs](z.real);
  const $E distance = $[hypot](1 - x, z.imag);
  return $(make)($[copysign]($[log1p](4 * (x / distance) / distance) / 4, z.real),
                 $[atan2](2 * z.imag, (1 - x) * (1 + x) - z.imag * z.imag) / 2);
})"},
      {"asinh", Complex, "$T $F($T z) { return $(over_i)($(asin)($(times_i)(z))); }"},
      {"atan", Complex, "$T $F($T z) { return $(over_i)($(atanh)($(times_i)(z))); }"},
  };
  return recipes;
}

}  // namespace polyloom
