#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Selects statements: "writes:a and not id:init*". The default one selects all.
struct Match {
  enum class Kind : uint8_t { All, Id, Tag, Writes, Reads, Iname, InKernel, And, Or, Not };
  Kind kind = Kind::All;
  polyloom::Tag pattern = {};  ///< A glob, or a client's tag.
  std::vector<Match> operands = {};

  [[nodiscard]] bool matches(const Kernel& kernel, const Statement& statement) const;
};

/// Selects uses of rules by the path to them: "id:out > ... > id:f".
struct StackMatch {
  /// A rule being invoked, with the tags of that use.
  struct Frame {
    Name rule;
    NameSet tags;
  };
  /// Outermost first; an empty entry is "...". With no entries, everything matches.
  std::vector<std::optional<Match>> levels = {};

  [[nodiscard]] bool matches(const Kernel& kernel, const Statement& statement,
                             const std::vector<Frame>& stack) const;
};

/// Empty text selects everything.
[[nodiscard]] Match parse_match(std::string_view text);
[[nodiscard]] StackMatch parse_stack_match(std::string_view text);

}  // namespace polyloom
