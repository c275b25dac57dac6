#include "polyloom/edit.hpp"

#include "analysis/baseline.hpp"
#include "ir/diagnostics.hpp"
#include "parse/lexer.hpp"
#include "serialize/well_formed.hpp"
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

Table<Variable> variable_table(std::vector<Variable> variables, bool of_temporaries) {
  const char* noun = of_temporaries ? "temporary" : "argument";
  for (const Variable& variable : variables) {
    if (!syntax::is_identifier(variable.name.str())) {
      throw Error(ErrorKind::General, fmt::format("'{}' is not a valid name", variable.name));
    }
    if (variable.is_temporary() != of_temporaries) {
      throw Error(ErrorKind::General,
                  fmt::format("'{}' is not declared as a kernel's {}", variable.name, noun));
    }
  }
  return table_of(std::move(variables), noun);
}

template <class T>
Table<T> checked_table(std::vector<T> items, std::string_view noun) {
  for (const T& item : items) {
    if (saved::is_well_formed(item)) continue;
    throw Error(ErrorKind::General,
                fmt::format("the {} '{}' lacks an expression, or assigns to what is no variable",
                            noun, item.name));
  }
  return table_of(std::move(items), noun);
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
    if (iname.first_slab < 0 || iname.last_slab < 0) {
      throw Error(ErrorKind::General,
                  fmt::format("the slabs of '{}' cannot be negative", iname.name));
    }
    kernel.inames.put(iname);
  }
  if (inames.size() == kernel.inames.size()) kernel.inames = table_of(std::move(inames), "iname");
}

}  // namespace

Kernel with_parts(Kernel kernel, KernelParts parts) {
  if (parts.domains) replace_domains(kernel, std::move(*parts.domains));
  if (parts.inames) replace_inames(kernel, std::move(*parts.inames));
  if (parts.rules) kernel.rules = checked_table(std::move(*parts.rules), "rule");
  if (parts.arguments) kernel.arguments = variable_table(std::move(*parts.arguments), false);
  if (parts.temporaries) kernel.temporaries = variable_table(std::move(*parts.temporaries), true);
  if (parts.statements)
    kernel.statements = checked_table(std::move(*parts.statements), "statement");
  return parts.domains || parts.statements ? start_baseline(std::move(kernel)) : kernel;
}

}  // namespace polyloom
