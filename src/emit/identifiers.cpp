#include "emit/identifiers.hpp"

#include <algorithm>
#include <utility>

#include "analysis/functions.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

using Words = std::unordered_set<std::string>;

constexpr std::string_view keywords =
    // C and C++
    "alignas alignof and and_eq asm auto bitand bitor break case catch class compl concept const "
    "const_cast consteval constexpr constinit continue co_await co_return co_yield decltype "
    "default delete do dynamic_cast else enum explicit export extern false for friend goto if "
    "inline mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected "
    "public register reinterpret_cast requires restrict return signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename "
    "typeof union unsigned using virtual void volatile while xor xor_eq defined "
    // Macros, and the functions that generated code calls.
    "linux unix i386 errno stdin stdout stderr math_errhandling assert offsetof NULL NAN INFINITY "
    "MAXFLOAT EOF BUFSIZ EDOM ERANGE LLVM POCL CL INTTYPE aligned_alloc free printf signbit "
    // OpenCL
    "kernel global local constant generic uniform pipe read_only write_only read_write quad "
    "complex imaginary barrier select vec_step "
    // CUDA
    "threadIdx blockIdx blockDim gridDim warpSize dim3 atomicAdd atomicCAS atomicMin atomicMax "
    "atomicAnd atomicOr atomicXor "
    // SYCL
    "sycl "
    // ISPC
    "varying task launch sync foreach foreach_active foreach_tiled foreach_unique in soa print "
    "unmasked noinline cif cdo cfor cwhile programIndex programCount taskIndex taskIndex0 "
    "taskIndex1 taskIndex2 taskCount taskCount0 taskCount1 taskCount2 threadIndex threadCount "
    "any PI ISPC TARGET_WIDTH";

/// Each may be followed by digits, as in "float4".
constexpr std::string_view numbered_keywords =
    "bool char uchar short ushort int uint long ulong longlong ulonglong half float double vload "
    "vstore";

constexpr std::string_view reserved_prefixes =
    "pl_ cl_ CL_ CLK_ CLANG_ LLVM_ POCL_ cuda CUDA HIP_ SYCL_ POLYLOOM_ polyloom_ M_ FP_ FLT_ DBL_ "
    "LDBL_ HALF_ HUGE_ MATH_ CHAR_ "
    "SCHAR_ UCHAR_ SHRT_ USHRT_ INT_ UINT_ LONG_ ULONG_ LLONG_ ULLONG_ SIZE_MAX RAND_MAX EXIT_ "
    "INT8_ INT16_ INT32_ INT64_ UINT8_ UINT16_ UINT32_ UINT64_ INTMAX_ UINTMAX_ INTPTR_ UINTPTR_ "
    "PTRDIFF_ WCHAR_ WINT_ SIG_ATOMIC_ ATOMIC_FLAG_ IMG_RO_ IMG_RW_ IMG_WO_ native_ vloada_ "
    "vstorea_ "
    "sub_group_ work_group_ intel_sub_group_ async_work_group_ "
    "SEEK_ as_ convert_ get_ atomic_ atom_ read_image write_image vload_ vstore_ omp_ GOMP_";

/// Functions and types of the targets' libraries. Each may be followed by "f" or "l".
constexpr std::string_view library_names =
    "_init _fini main std memcpy memmove memset memcmp malloc calloc realloc alloca abort exit div "
    "labs llabs "
    "rand random time clock index rindex read write open close remove rename system puts putchar "
    "getc putc signal sleep link pause y0 y1 yn j0 j1 jn gamma drem finite significand scalb "
    "scalbn scalbln frexp ldexp modf logb ilogb nan nextafter nexttoward remainder remquo fdim "
    "lrint llrint lround llround nearbyint sincos sinpi cospi tanpi sincospi exp10 pow10 erfinv "
    "erfcinv erfcx norm norm3d norm4d rnorm rhypot rcbrt normcdf normcdfinv saturate fdivide "
    "fpclassify isnormal isgreater isless isequal isnotequal isordered isunordered any all ballot "
    "acospi asinpi atanpi atan2pi fract maxmag minmag pown powr rootn abs_diff add_sat sub_sat "
    "mad_sat mad_hi mul_hi mad24 mul24 hadd rhadd clz ctz popcount rotate upsample degrees radians "
    "mix step smoothstep cross distance length normalize bitselect shuffle shuffle2 prefetch "
    "mem_fence fast_distance fast_length fast_normalize half_cos half_sin half_tan half_exp "
    "half_log "
    "half_sqrt half_rsqrt half_divide half_recip lgamma_r "
    "shift broadcast insert extract rcp none lanemask reduce_add reduce_min reduce_max";

Words words_of(std::string_view text) {
  const std::vector<std::string> words = split(text, ' ');
  return {words.begin(), words.end()};
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_word_character(char c) {
  return is_digit(c) || is_upper(c) || (c >= 'a' && c <= 'z') || c == '_';
}

/// Less the suffix of a single-precision or long double function.
std::string without_precision(const std::string& word) {
  return word.ends_with('f') || word.ends_with('l') ? word.substr(0, word.size() - 1) : word;
}

bool starts_badly(const std::string& word) {
  static const std::vector<std::string> prefixes = split(reserved_prefixes, ' ');
  if (word.empty() || is_digit(word[0])) return true;
  if (word.starts_with("hip") && word.size() > 3 && is_upper(word[3])) return true;
  if (word[0] == '_') return word[1] == '_' || is_upper(word[1]) || word.starts_with("_cl_");
  return std::any_of(prefixes.begin(), prefixes.end(), [&](const std::string& prefix) {
    return word[0] == prefix[0] && word.starts_with(prefix);
  });
}

bool is_library_function(const std::string& word) {
  const Builtin* builtin = find_builtin(word);
  return builtin != nullptr && builtin->family != Builtin::Family::RealPart &&
         builtin->family != Builtin::Family::ImaginaryPart;
}

bool is_keyword(const std::string& word) {
  static const Words plain = words_of(keywords);
  static const Words numbered = words_of(numbered_keywords);
  static const Words type_stems = words_of(
      "size ptrdiff intptr uintptr wchar char8 char16 char32 int8 int16 int32 int64 uint8 uint16 "
      "uint32 uint64 float double event sampler queue ndrange clk_event reserve_id image1d image2d "
      "image3d image1d_array image2d_array image1d_buffer image2d_depth");
  if (word.ends_with("_t") && type_stems.contains(word.substr(0, word.size() - 2))) return true;
  return plain.contains(word) ||
         numbered.contains(word.substr(0, word.find_last_not_of("0123456789") + 1)) ||
         is_library_function(word) ||
         (word.ends_with('f') && is_library_function(without_precision(word)));
}

std::string in_ascii(const std::string& name) {
  std::string word;
  for (const char c : name) {
    if (is_word_character(c)) {
      word += c;
    } else {
      word += fmt::format("x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return word;
}

std::string legal_identifier(Name name) {
  const std::string word = in_ascii(name.str());
  if (starts_badly(word)) return "v" + word;
  return is_keyword(word) ? word + "_" : word;
}

}  // namespace

bool continues_name(char c) { return is_word_character(c) || static_cast<unsigned char>(c) > 127; }

const std::string& Identifiers::claim(std::string& spelling, const std::string& wanted) {
  const auto is_taken = [&](const std::string& word) {
    const auto found = variables_.find(word);
    return (found != variables_.end() && found->second == word) || taken_.contains(word);
  };
  std::string word = wanted;
  for (int n = 0; is_taken(word); ++n) word = fmt::format("{}_{}", wanted, n);
  return spelling = *taken_.insert(std::move(word)).first;
}

const std::string& Identifiers::variable(Name name) {
  std::string& spelling = variables_[name];
  if (!spelling.empty()) return spelling;
  const std::string wanted = legal_identifier(name);
  return wanted == name.str() && !taken_.contains(wanted) ? spelling = wanted
                                                          : claim(spelling, wanted);
}

const std::string& Identifiers::function(Name name) {
  static const Words library = words_of(library_names);
  std::string& spelling = functions_[name];
  if (!spelling.empty()) return spelling;
  constexpr size_t longest = 200;  // PoCL names files after functions.
  const std::string word = legal_identifier(name).substr(0, longest);
  const std::string stem = without_precision(word);
  const bool clashes =
      library.contains(word) || library.contains(stem) || is_library_function(stem);
  return claim(spelling, clashes ? word + "_" : word);
}

const std::string& Identifiers::table(Name name) {
  return claim(variables_[name], "pl_table_" + in_ascii(name.str()));
}

std::string Identifiers::respell(std::string_view code, const NameSet& names) {
  std::string text;
  for (size_t at = 0; at < code.size();) {
    size_t end = at + 1;
    if (code[at] == '"' || code[at] == '\'') {
      while (end < code.size() && code[end] != code[at] && code[end] != '\n') {
        end += code[end] == '\\' ? 2 : 1;
      }
      ++end;
    } else if (continues_name(code[at])) {
      while (end < code.size() && continues_name(code[end])) ++end;
    }
    const std::string_view token = code.substr(at, end - at);
    const bool is_member = text.ends_with('.') || text.ends_with("->");
    if (continues_name(token[0]) && !is_member && names.contains(token)) {
      text += variable(token);
    } else {
      text += token;
    }
    at = end;
  }
  return text;
}

std::vector<std::string_view> identifiers_in(std::string_view code) {
  std::vector<std::string_view> words;
  for (auto at = code.begin(); (at = std::find_if(at, code.end(), continues_name)) != code.end();) {
    const auto end = std::find_if_not(at, code.end(), continues_name);
    words.emplace_back(std::exchange(at, end), end);
  }
  return words;
}

bool has_identifier(std::string_view code, std::string_view word) {
  for (size_t at = code.find(word); at != std::string_view::npos; at = code.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || !continues_name(code[at - 1])) &&
        (end == code.size() || !continues_name(code[end]))) {
      return true;
    }
  }
  return false;
}

}  // namespace polyloom
