#pragma once

#include <functional>

#include "transform/selection.hpp"

namespace polyloom {

using ExprChange = std::function<Expr(const Expr&)>;

/// Applies `change` to each whole expression of the selected statements and of the rules that they
/// use, then `edit`, if given, to each selected statement.
///
/// A rule that unselected statements use too is first copied under a fresh name. `change` never
/// meets a rule's parameter under its own name, so it can neither replace nor capture one.
[[nodiscard]] Kernel rewrite_selected(const Kernel& kernel, const Selection& selection,
                                      const ExprChange& change,
                                      const std::function<void(Statement&)>& edit = {});

/// Applies `change` to the extents, bases, strides and offset of every argument and temporary.
[[nodiscard]] Kernel rewrite_layouts(Kernel kernel, const ExprChange& change);

}  // namespace polyloom
