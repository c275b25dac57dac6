#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

struct ScheduleNode {
  enum class Kind : uint8_t {
    Run,      ///< The statement `name`, for all values of its concurrent inames.
    Loop,     ///< The sequential iname `name` around `body`.
    Barrier,  ///< Of `scope`, for the memory `memory`. `name` is the statement that needs it.
    Launch,   ///< The device function `name`, which is `body`.
  };
  Kind kind = Kind::Run;
  Name name = {};
  std::vector<ScheduleNode> body = {};
  Scope scope = Scope::Local;
  Scope memory = Scope::Local;
  friend bool operator==(const ScheduleNode&, const ScheduleNode&) = default;
};

/// The order in which a kernel's statements run.
///
/// The top level holds launches, global barriers, and loops of those, which run on the host.
/// Concurrent inames (`g.N`, `l.N`, `ilp`, `vec`) are not loops here.
struct Schedule {
  Kernel kernel;  ///< Preprocessed: typed, with no rule, reduction or callee left.
  std::vector<ScheduleNode> nodes;
};

/// Makes everything explicit that the user may leave open: inlines callees, expands rules, infers
/// types and address spaces, assigns `l.auto`, turns reductions into statements and gives each
/// `ilp` and `vec` iteration its own private storage. Doing it twice changes nothing.
[[nodiscard]] Kernel preprocess(const Program& program, Name entrypoint = {});

/// Orders the statements of a preprocessed kernel, nests their loops and places barriers.
[[nodiscard]] Schedule linearize(const Kernel& kernel);

[[nodiscard]] std::string to_string(const Schedule& schedule);

}  // namespace polyloom
