#pragma once

#include <vector>

#include "polyloom/parse.hpp"

namespace polyloom::syntax {

struct ParsedDomain {
  Domain domain;
  std::vector<Name> listed_parameters = {};  ///< From a prefix such as "[n] ->".
};

/// Any number of sets, one after the other.
[[nodiscard]] std::vector<ParsedDomain> parse_domains(const Text& text);

}  // namespace polyloom::syntax
