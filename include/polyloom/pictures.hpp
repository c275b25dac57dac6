#pragma once

#include <string>
#include <utility>
#include <vector>

#include "polyloom/cost_report.hpp"

namespace polyloom {

/// An SVG of one machine's roofline with a labelled point per report. A timed kernel stands at the
/// rate that it reached and any other on the roof. Each report needs a `roofline`.
[[nodiscard]] std::string roofline_svg(
    const std::vector<std::pair<std::string, CostReport>>& reports);

/// An SVG with a cell per element of each array, coloured by whether it is read, written or both.
/// An array with more than two axes is seen along the leading ones.
[[nodiscard]] std::string footprint_svg(const std::vector<AccessFootprint>& footprints,
                                        const Sizes& sizes);

struct GraphOptions {
  bool loop_clusters = true;  ///< Draws the loops as boxes around their statements.
  bool use_ids = false;       ///< Labels a statement with its id instead of its text.
};

/// The statements and their direct dependencies, in Graphviz's language.
[[nodiscard]] std::string dependency_graph_dot(const Kernel& kernel,
                                               const GraphOptions& options = {});

/// An HTML fragment with the arguments, loops and statements of each kernel.
[[nodiscard]] std::string to_html(const Program& program);

}  // namespace polyloom
