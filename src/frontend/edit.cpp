#include "polyloom/edit.hpp"

#include "analysis/baseline.hpp"
#include "ir/diagnostics.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

template <class T>
Table<T> table_of(std::vector<T> items, std::string_view noun) {
  Table<T> table;
  for (T& item : items) {
    if (item.name.empty())
      throw Error(ErrorKind::General, fmt::format("each {} needs a name", noun));
    if (table.contains(item.name)) {
      throw Error(ErrorKind::General, fmt::format("the {} '{}' is there twice", noun, item.name));
    }
    table.put(std::move(item));
  }
  return table;
}

void replace_domains(Kernel& kernel, std::vector<Domain> domains) {
  Kernel fresh;
  for (Domain& domain : domains) {
    for (const Name iname : domain.inames) {
      if (!fresh.inames.contains(iname)) continue;
      throw Error(ErrorKind::General, fmt::format("two domains define the iname '{}'", iname),
                  {.span = domain.span});
    }
    fresh.add_domain(std::move(domain));
  }
  // The order of the inames is the default nesting, so those that remain keep theirs.
  Table<Iname> inames;
  for (Iname iname : kernel.inames) {
    if (!fresh.inames.contains(iname.name)) continue;
    iname.domain = fresh.inames.at(iname.name).domain;
    inames.put(std::move(iname));
  }
  for (const Iname& iname : fresh.inames) {
    if (!inames.contains(iname.name)) inames.put(iname);
  }
  kernel.domains = fresh.domains;
  kernel.inames = inames;
}

void replace_inames(Kernel& kernel, std::vector<Iname> inames) {
  for (Iname& iname : inames) {
    iname.domain = require_iname(kernel, iname.name).domain;
    kernel.inames.put(iname);
  }
  if (inames.size() == kernel.inames.size()) kernel.inames = table_of(std::move(inames), "iname");
}

}  // namespace

Kernel with_parts(Kernel kernel, KernelParts parts) {
  if (parts.domains) replace_domains(kernel, std::move(*parts.domains));
  if (parts.inames) replace_inames(kernel, std::move(*parts.inames));
  if (parts.rules) kernel.rules = table_of(std::move(*parts.rules), "rule");
  if (parts.arguments) kernel.arguments = table_of(std::move(*parts.arguments), "argument");
  if (parts.temporaries) kernel.temporaries = table_of(std::move(*parts.temporaries), "temporary");
  if (parts.statements) kernel.statements = table_of(std::move(*parts.statements), "statement");
  return parts.domains || parts.statements ? start_baseline(std::move(kernel)) : kernel;
}

}  // namespace polyloom
