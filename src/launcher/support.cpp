// The C that all launchers share. It is valid C++ too.

#include "launcher/platform.hpp"
#include "support/text.hpp"

namespace polyloom {

namespace {

constexpr std::string_view support_types = R"(#include <stddef.h>

#define PL_HELPER static inline __attribute__((unused))

// Once `status` is set, nothing more is allocated or launched.
typedef struct { int status, is_rehearsal, has_launched; void *stream; } pl_call;

typedef struct {
  int64_t groups[3], lanes[3], shared_bytes;
  unsigned count;
  void **values;
  const size_t *sizes;
} pl_work;

enum { pl_unsized = 1, pl_strided = 2, pl_small = 4, pl_aligned = 8 };

// `unit` and `alignment` are in bytes. `axes` has an extent and a stride for each, in units.
typedef struct {
  const void *data;
  int flags, rank;
  int64_t unit, alignment, offset;
  const int64_t *axes;
} pl_array;

// Where an array starts within `memory`, and the bytes that can be reached from there.
typedef struct { const void *memory; int64_t start, lowest, highest; } pl_place;

PL_HELPER void pl_fail(pl_call *call, int status) {
  if (!call->status) call->status = status;
}
)";

constexpr std::string_view pointer_places =
    R"(PL_HELPER pl_place pl_locate(pl_call *call, const void *data) {
  const pl_place place = {NULL, (int64_t)(intptr_t)data, INT64_MIN, INT64_MAX};
  return (void)call, place;
}
)";

constexpr std::string_view support_functions =
    R"(PL_HELPER void pl_require(pl_call *call, int holds, int status) {
  if (!holds) pl_fail(call, status);
}

PL_HELPER int64_t pl_min(int64_t a, int64_t b) { return a < b ? a : b; }
PL_HELPER int64_t pl_max(int64_t a, int64_t b) { return a > b ? a : b; }

PL_HELPER int64_t pl_add(pl_call *call, int64_t a, int64_t b) {
  pl_require(call, !__builtin_add_overflow(a, b, &a), POLYLOOM_TOO_LARGE);
  return a;
}

PL_HELPER int64_t pl_mul(pl_call *call, int64_t a, int64_t b) {
  pl_require(call, !__builtin_mul_overflow(a, b, &a), POLYLOOM_TOO_LARGE);
  return a;
}

PL_HELPER int64_t pl_div(pl_call *call, int64_t a, int64_t b) {
  pl_require(call, b != 0, POLYLOOM_BROKEN_REQUIREMENT);
  if (b == 0 || b == -1) return pl_mul(call, a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

PL_HELPER int64_t pl_mod(pl_call *call, int64_t a, int64_t b) {
  pl_require(call, b != 0, POLYLOOM_BROKEN_REQUIREMENT);
  if (b == 0 || b == -1) return 0;
  return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}

PL_HELPER int64_t pl_pow(pl_call *call, int64_t a, int64_t b) {
  pl_require(call, b >= 0, POLYLOOM_BROKEN_REQUIREMENT);
  if (b <= 0) return 1;
  return pl_mul(call, b % 2 ? a : 1, b == 1 ? 1 : pl_pow(call, pl_mul(call, a, a), b / 2));
}

PL_HELPER int64_t pl_shift_left(pl_call *call, int64_t a, int64_t b) {
  return pl_mul(call, a, pl_pow(call, 2, b));
}

PL_HELPER int64_t pl_shift_right(pl_call *call, int64_t a, int64_t b) {
  pl_require(call, b >= 0, POLYLOOM_BROKEN_REQUIREMENT);
  return a >> pl_max(pl_min(b, 63), 0);
}

// Loop variables and their sums have to fit the type of indices.
PL_HELPER void pl_require_below(pl_call *call, int64_t size, int64_t limit) {
  pl_require(call, size > -limit && size < limit, POLYLOOM_TOO_LARGE);
}

// Whether each stride steps over all that the shorter ones reach.
PL_HELPER int pl_is_distinct(pl_call *call, const pl_array *array) {
  const int64_t *axes = array->axes;
  for (int i = 0; i < 2 * array->rank; i += 2) {
    const int64_t own = pl_mul(call, axes[i + 1], axes[i + 1] < 0 ? -1 : 1);
    int64_t reach = 0;
    for (int j = 0; j < 2 * array->rank; j += 2) {
      const int64_t other = pl_mul(call, axes[j + 1], axes[j + 1] < 0 ? -1 : 1);
      if (j != i && other <= own) reach = pl_add(call, reach, pl_mul(call, axes[j] - 1, other));
    }
    if (axes[i] > 1 && own <= reach) return 0;
  }
  return 1;
}

// Returns the bytes that the array covers.
PL_HELPER pl_place pl_check(pl_call *call, pl_array array) {
  pl_place place = {NULL, 0, 0, 0};
  int64_t low = array.offset, high = pl_add(call, array.offset, 1);
  for (int i = 0; i < 2 * array.rank; i += 2) {
    if (array.axes[i] < 1) return place;
  }
  for (int i = 0; i < 2 * array.rank; i += 2) {
    const int64_t reach = pl_mul(call, array.axes[i] - 1, array.axes[i + 1]);
    low = pl_add(call, low, pl_min(reach, 0));
    high = pl_add(call, high, pl_max(reach, 0));
  }
  pl_require(call, array.data || (array.flags & pl_unsized), POLYLOOM_BAD_ARRAY);
  if (call->status || !array.data) return place;
  if (array.flags & pl_small) pl_require(call, low > -(1 << 30) && high < 1 << 30, POLYLOOM_TOO_LARGE);
  if (array.flags & pl_strided) pl_require(call, pl_is_distinct(call, &array), POLYLOOM_OVERLAP);
  place = pl_locate(call, array.data);
  low = pl_mul(call, low, array.unit);
  high = pl_mul(call, high, array.unit);
  pl_require(call, (array.flags & pl_unsized) || (low >= place.lowest && high <= place.highest),
             POLYLOOM_BAD_ARRAY);
  const int64_t origin = pl_add(call, place.start, pl_mul(call, array.offset, array.unit));
  pl_require(call, place.start % array.alignment == 0, POLYLOOM_MISALIGNED);
  pl_require(call, !(array.flags & pl_aligned) || origin % 16 == 0, POLYLOOM_MISALIGNED);
  place.lowest = pl_add(call, place.start, low);
  place.highest = pl_add(call, place.start, high);
  return place;
}

// The first `written` of the arrays may overlap no other.
PL_HELPER void pl_check_all(pl_call *call, const pl_array *arrays, pl_place *places, int count,
                                int written) {
  for (int i = 0; i < count; ++i) places[i] = pl_check(call, arrays[i]);
  for (int i = 0; i < written; ++i) {
    for (int j = i + 1; j < count; ++j) {
      const int64_t common_end = pl_min(places[i].highest, places[j].highest);
      const int overlap = pl_max(places[i].lowest, places[j].lowest) < common_end;
      pl_require(call, !overlap || places[i].memory != places[j].memory, POLYLOOM_OVERLAP);
    }
  }
}

PL_HELPER void *pl_allocate(pl_call *call, int64_t count, int64_t unit, int64_t alignment) {
  const int64_t bytes = pl_mul(call, pl_max(count, 0), unit);
  if (call->status || bytes == 0) return NULL;
  void *memory = pl_new(call, (size_t)bytes, (size_t)alignment);
  pl_require(call, memory != NULL, POLYLOOM_NO_MEMORY);
  return memory;
}

PL_HELPER void pl_release(pl_call *call, void *memory) {
  if (memory) pl_delete(call, memory);
}

PL_HELPER void pl_launch(pl_call *call, pl_function function, const pl_work *work) {
  for (int i = 0; i < 3; ++i) {
    if (work->groups[i] < 1 || work->lanes[i] < 1) return;
  }
  for (int i = 0; i < 3; ++i) pl_mul(call, work->groups[i], work->lanes[i]);
  if (!call->status) pl_require(call, pl_fits(work), POLYLOOM_TOO_LARGE);
  if (call->status || call->is_rehearsal) return;
  pl_run(call, function, work);
  call->has_launched = 1;
}
)";

}  // namespace

std::string_view status_definition() {
  return R"(#ifndef POLYLOOM_STATUS_DEFINED
#define POLYLOOM_STATUS_DEFINED
#ifdef __cplusplus
#define POLYLOOM_EXTERN extern "C"
#else
#define POLYLOOM_EXTERN extern
#endif

// A launcher may also return the error code of CUDA, HIP, OpenCL or SYCL, as a negative number.
enum polyloom_status {
  POLYLOOM_OK,
  POLYLOOM_BROKEN_REQUIREMENT,
  POLYLOOM_TOO_LARGE,
  POLYLOOM_BAD_ARRAY,
  POLYLOOM_MISALIGNED,
  POLYLOOM_OVERLAP,
  POLYLOOM_NO_MEMORY
};

__attribute__((unused)) static inline const char *polyloom_status_text(int status) {
  switch (status) {
    case POLYLOOM_OK: return "success";
    case POLYLOOM_BROKEN_REQUIREMENT: return "the arguments break an assumption or a bound";
    case POLYLOOM_TOO_LARGE: return "a size is too large for the kernel's types or for the device";
    case POLYLOOM_BAD_ARRAY: return "an array is null, or its buffer is too short";
    case POLYLOOM_MISALIGNED: return "an array is not aligned as declared";
    case POLYLOOM_OVERLAP: return "a written array overlaps itself or another";
    case POLYLOOM_NO_MEMORY: return "there is not enough memory for the kernel's temporaries";
    default: return "the device reported an error";
  }
}
#endif
)";
}

std::string support_code(const Platform& platform) {
  std::string primitives;
  for (const char c : platform.primitives) {
    c == '$' ? primitives.append(platform.variant) : primitives.append(1, c);
  }
  return fmt::format(
      "#ifndef POLYLOOM_SUPPORT_DEFINED\n#define POLYLOOM_SUPPORT_DEFINED\n"
      "{}\n{}\n{}\n{}\n{}#endif\n",
      support_types, primitives, platform.buffer.empty() ? pointer_places : "", support_functions,
      platform.extras);
}

}  // namespace polyloom
