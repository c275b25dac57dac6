#pragma once

#include <deque>
#include <vector>

#include "parse/statements.hpp"
#include "polyloom/make_kernel.hpp"

/// The steps of `make_kernel`. Statements stay outside the kernel until the last of them, because
/// here they can change in place.
namespace polyloom::create {

using Drafts = std::deque<syntax::ParsedStatement>;

/// What one statement names, with its rules expanded.
struct Uses {
  std::vector<Expr> reads;   ///< Accesses, less those of inames that the statement binds itself.
  std::vector<Expr> writes;  ///< Accesses.
  NameSet bound;             ///< The inames of its reductions and sub-arrays.
};

/// The statements that write each variable, by position.
using Writers = NameMap<std::vector<size_t>>;

/// `text` with each defined word replaced. A line is repeated for each choice of its words' values.
[[nodiscard]] Text with_defines(const Text& text, const MakeKernelOptions& options);

/// Refuses a name that is no identifier, or that the kernel has given away.
void check_new_name(const Kernel& kernel, Name name, const Span& span);

void check_loop_depth(size_t depth, const Span& span);

/// Refuses targets that cannot be assigned, and loops that no domain has.
void check_forms(const Kernel& kernel, const syntax::Body& body);

/// Refuses a statement that changes the condition of a block around it.
void check_conditions(const Kernel& kernel, const Drafts& drafts, const std::vector<Uses>& uses);

/// Turns `min(i, a[i])` and `max(i, a[i])` into reductions where nothing else makes `i` a loop.
void resolve_extrema(Kernel& kernel, Drafts& drafts);

/// Enters the declared arguments and temporaries. Returns the arguments' names in order.
struct ArgumentList {
  std::vector<Name> names;  ///< Some are yet to be guessed.
  bool wants_rest = false;
};
[[nodiscard]] ArgumentList declare_variables(Kernel& kernel, const DataPieces& data,
                                             const Drafts& drafts,
                                             const MakeKernelOptions& options);

/// Completes the arguments from the way that names are used.
void guess_arguments(Kernel& kernel, const ArgumentList& list, const std::vector<Uses>& uses,
                     std::vector<Name> parameters, const MakeKernelOptions& options);

/// Rewrites `a[:]`, and a bare `a`, in calls as `[i]: a[i]`. Returns whether there were any.
bool sweep_slices(Kernel& kernel, Drafts& drafts);

/// What each iname's bounds need: inames of other domains, and temporaries.
[[nodiscard]] NameMap<NameSet> bounding_names(const Kernel& kernel);

/// Puts each statement inside the loops that it names, and those that the values it needs are in.
void infer_inames(const Kernel& kernel, Drafts& drafts, const std::vector<Uses>& uses,
                  const Writers& writers, const NameMap<NameSet>& bounds);

/// Sorts the kernel's inames by the parents of domains, then by `for` blocks.
void order_inames(Kernel& kernel, const std::vector<syntax::LoopBlock>& blocks,
                  const std::vector<size_t>& block_of_statement);

void assign_ids(Drafts& drafts);

/// Replaces the globs and queries in `dep` and `nosync` by ids.
void resolve_dependencies(const Kernel& kernel, Drafts& drafts);

/// Makes each statement depend on the one before it.
void chain_statements(Drafts& drafts);

/// Makes readers, and the statements of loops with computed bounds, depend on a sole writer.
void depend_on_sole_writers(Drafts& drafts, const std::vector<Uses>& uses, const Writers& writers,
                            const NameMap<NameSet>& bounds);

}  // namespace polyloom::create
