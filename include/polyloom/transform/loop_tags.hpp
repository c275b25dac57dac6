#pragma once

#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "polyloom/match.hpp"

namespace polyloom {

/// The tag that `text` spells, such as "g.0". Throws if there is none.
[[nodiscard]] LoopTag loop_tag(std::string_view text);

struct TagOptions {
  bool force = false;               ///< Replace a loop tag that is already there.
  bool ignore_nonexistent = false;  ///< Pass over names that match no iname.
};

/// Says how loops are carried out. Names may be globs.
///
/// A text tag is a `LoopTag`, or "like.j" for the tag of `j`, or "unused.l" or "unused.g" for the
/// first axis that the loop's statements leave free. A client's tag is just attached.
/// Whether the loop may run that way is verified when code is generated.
[[nodiscard]] Kernel tag_inames(const Kernel& kernel, const std::vector<std::pair<Name, Tag>>& tags,
                                const TagOptions& options = {});

/// The same, from text such as "i:g.0, j:l.0".
[[nodiscard]] Kernel tag_inames(const Kernel& kernel, std::string_view tags,
                                const TagOptions& options = {});

/// Removes the tags of `iname` that `unwanted` picks. It gets the loop tag as text.
[[nodiscard]] Kernel untag_inames(const Kernel& kernel, Name iname,
                                  const std::function<bool(const Tag&)>& unwanted);

/// Asks for loops to nest in this order, outermost first, wherever the statements allow a choice.
/// A nesting that breaks a dependence is refused when code is generated.
/// So are priorities that contradict each other.
[[nodiscard]] Kernel prioritize_loops(const Kernel& kernel, const std::vector<Name>& inames);

/// The first axis of `kind`, `Local` or `Group`, on which no matching statement has a loop.
[[nodiscard]] LoopTag find_unused_axis_tag(const Kernel& kernel, LoopTag::Kind kind,
                                           const Match& match = {});

}  // namespace polyloom
