#pragma once

#include "polyloom/kernel.hpp"

/// What the rest of the compiler takes for granted of each part, without looking inside its parts.
namespace polyloom::saved {

[[nodiscard]] bool is_well_formed(const DType& type);
[[nodiscard]] bool is_well_formed(const ExprNode& node);
[[nodiscard]] bool is_well_formed(const LoopTag& tag);
[[nodiscard]] bool is_well_formed(const NoSync& entry);
[[nodiscard]] bool is_well_formed(const Statement& statement);
[[nodiscard]] bool is_well_formed(const Rule& rule);
[[nodiscard]] bool is_well_formed(const AxisLayout& layout);
[[nodiscard]] bool is_well_formed(const Variable& variable);
[[nodiscard]] bool is_well_formed(const Kernel& kernel);

}  // namespace polyloom::saved
