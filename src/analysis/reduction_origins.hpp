#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Whether `host` depends on a statement within `iname`. Its reductions then share that loop.
[[nodiscard]] bool needs_statement_in(const Table<Statement>& statements, const Statement& host,
                                      Name iname);

/// Adds reductions' loops to their statements' origins, so that verification holds schedules to
/// them: those in `shared`, which other statements run in too, and those of segmented reductions,
/// whose terms do not commute. An origin's name is the iname followed by `suffix`.
[[nodiscard]] Kernel record_reduction_loops(Kernel kernel, const NameSet& shared,
                                            std::string_view suffix = " of a reduction");

}  // namespace polyloom
