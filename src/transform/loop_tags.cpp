#include "polyloom/transform/loop_tags.hpp"

#include <algorithm>

#include "ir/diagnostics.hpp"
#include "support/text.hpp"
#include "transform/copy_loops.hpp"
#include "transform/shared_loops.hpp"

namespace polyloom {
namespace {

LoopTag first_free_axis(const Kernel& kernel, LoopTag::Kind kind, const Selection& selection) {
  std::vector<int> used;
  for (const Name iname : hardware_loops_of(kernel, selection)) {
    const LoopTag& tag = kernel.inames.at(iname).tag;
    if (tag.kind == kind) used.push_back(tag.axis);
  }
  LoopTag free{kind, 0};
  while (std::find(used.begin(), used.end(), free.axis) != used.end()) ++free.axis;
  return free;
}

LoopTag resolve_loop_tag(const Kernel& kernel, Name iname, std::string_view text) {
  constexpr std::string_view like = "like.";
  if (text.starts_with(like)) return require_iname(kernel, text.substr(like.size())).tag;
  if (text != "unused.l" && text != "unused.g") return loop_tag(text);
  const Selection inside(
      kernel, [&](const Statement& each) { return loops_of(kernel, each).contains(iname); });
  return first_free_axis(kernel, text == "unused.l" ? LoopTag::Kind::Local : LoopTag::Kind::Group,
                         inside);
}

/// A fetch may share the lanes of its readers, but not their sequential loop.
void retag(Kernel& kernel, Iname iname) {
  if (kernel.inames.at(iname.name).tag.is_concurrent() && !iname.tag.is_concurrent())
    kernel = record_copy_loops(std::move(kernel), {iname.name});
  kernel.inames.put(std::move(iname));
}

void put_tag(Kernel& kernel, Name name, const Tag& tag, bool force) {
  using Kind = LoopTag::Kind;
  Iname iname = kernel.inames.at(name);
  if (tag.user) {
    if (std::find(iname.tags.begin(), iname.tags.end(), tag) != iname.tags.end()) return;
    iname.tags.push_back(tag);
  } else {
    const LoopTag wanted = resolve_loop_tag(kernel, name, trim(tag.text));
    if (wanted.kind == Kind::None || wanted == iname.tag) return;
    const bool settles_axis = iname.tag.kind == Kind::AutoLocal && wanted.kind == Kind::Local;
    if (iname.tag.kind != Kind::None && !settles_axis && !force) {
      refuse(fmt::format("cannot tag '{}' as '{}': it is already '{}'", name, to_string(wanted),
                         to_string(iname.tag)),
             {.fix = "pass force=True to replace the tag"});
    }
    iname.tag = wanted;
  }
  retag(kernel, std::move(iname));
}

std::vector<Name> inames_matching(const Kernel& kernel, Name pattern) {
  if (kernel.inames.contains(pattern)) return {pattern};
  std::vector<Name> found;
  for (const Iname& iname : kernel.inames) {
    if (glob_matches(pattern.str(), iname.name.str())) found.push_back(iname.name);
  }
  return found;
}

}  // namespace

LoopTag loop_tag(std::string_view text) {
  if (const auto tag = find_loop_tag(text)) return *tag;
  refuse(fmt::format("there is no loop tag '{}'", text),
         {.fix = "use g.N, l.N, l.auto, unr, unr_hint, ilp, ilp.seq, vec, ord or for"});
}

Kernel tag_inames(const Kernel& kernel, const std::vector<std::pair<Name, Tag>>& tags,
                  const TagOptions& options) {
  Kernel result = kernel;
  for (const auto& [pattern, tag] : tags) {
    const std::vector<Name> inames = inames_matching(kernel, pattern);
    if (inames.empty() && !options.ignore_nonexistent) require_iname(kernel, pattern);
    for (const Name iname : inames) put_tag(result, iname, tag, options.force);
  }
  return result;
}

Kernel tag_inames(const Kernel& kernel, std::string_view tags, const TagOptions& options) {
  std::vector<std::pair<Name, Tag>> pairs;
  for (const std::string& entry : split(tags, ',')) {
    const std::vector<std::string> halves = split(entry, ':');
    if (halves.size() != 2) {
      refuse(fmt::format("'{}' is not a loop and its tag", entry), {.fix = "write, say, 'i:g.0'"});
    }
    pairs.emplace_back(halves[0], Tag{halves[1]});
  }
  return tag_inames(kernel, pairs, options);
}

Kernel untag_inames(const Kernel& kernel, Name iname,
                    const std::function<bool(const Tag&)>& unwanted) {
  Iname changed = require_iname(kernel, iname);
  if (changed.tag != LoopTag() && unwanted({to_string(changed.tag)})) changed.tag = {};
  std::erase_if(changed.tags, unwanted);
  Kernel result = kernel;
  retag(result, std::move(changed));
  return result;
}

Kernel prioritize_loops(const Kernel& kernel, const std::vector<Name>& inames) {
  for (const Name iname : inames) require_iname(kernel, iname);
  Kernel result = kernel;
  auto& priorities = result.loop_priorities;
  if (std::find(priorities.begin(), priorities.end(), inames) == priorities.end()) {
    priorities.push_back(inames);
  }
  if (NameSet(inames).size() != inames.size()) refuse("prioritize_loops got a loop twice");
  return result;
}

LoopTag find_unused_axis_tag(const Kernel& kernel, LoopTag::Kind kind, const Match& match) {
  return first_free_axis(kernel, kind, Selection(kernel, match));
}

}  // namespace polyloom
