#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "polyloom/affine.hpp"
#include "polyloom/error.hpp"
#include "polyloom/tag.hpp"

namespace polyloom {

/// The values that some loop variables take. Other names in the constraints are parameters:
/// arguments, inames of other domains, or integer temporaries.
struct Domain {
  Name name;  ///< Its key in `Kernel::domains`. It never shows, and stays when the inames change.
  std::vector<Name> inames;
  Conjunction constraints;
  Span span = {};
  friend bool operator==(const Domain&, const Domain&) = default;
};

/// How a loop is carried out.
struct LoopTag {
  enum class Kind : uint8_t {
    None,        ///< Sequential.
    Sequential,  ///< "for"
    Ordered,     ///< "ord"
    Unroll,      ///< "unr"
    UnrollHint,  ///< "unr_hint", "unr_hint.N"
    Ilp,         ///< "ilp", "ilp.unr"
    IlpLooped,   ///< "ilp.seq"
    Vector,      ///< "vec"
    Local,       ///< "l.N"
    AutoLocal,   ///< "l.auto"
    Group,       ///< "g.N"
  };
  Kind kind = Kind::None;
  int axis = 0;  ///< The N of the tag.

  [[nodiscard]] bool is_local() const { return kind == Kind::Local || kind == Kind::AutoLocal; }
  [[nodiscard]] bool is_hardware() const { return is_local() || kind == Kind::Group; }
  /// `ilp` and `vec`: innermost, reopened for each statement, with private storage per iteration.
  [[nodiscard]] bool is_interleaved() const {
    return kind == Kind::Ilp || kind == Kind::IlpLooped || kind == Kind::Vector;
  }
  /// Iterations run in no particular order, and the iname is not a loop of the `Schedule`.
  [[nodiscard]] bool is_concurrent() const { return is_hardware() || is_interleaved(); }
  friend bool operator==(const LoopTag&, const LoopTag&) = default;
};

[[nodiscard]] std::string to_string(const LoopTag& tag);
[[nodiscard]] std::optional<LoopTag> find_loop_tag(std::string_view text);

/// A loop variable.
struct Iname {
  Name name;
  Name domain;  ///< The key of the domain that owns it.
  LoopTag tag = {};
  /// How many first and last iterations get their own copy of the body, which frees the rest of
  /// guards.
  int64_t first_slab = 0;
  int64_t last_slab = 0;
  Tags tags = {};
  friend bool operator==(const Iname&, const Iname&) = default;
};

}  // namespace polyloom
