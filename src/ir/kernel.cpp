#include "polyloom/kernel.hpp"

#include "support/text.hpp"

namespace polyloom {
namespace {

template <class Taken>
Name first_free(std::string_view base, Taken&& is_taken) {
  Name name = base;
  for (int suffix = 0; is_taken(name); ++suffix) name = fmt::format("{}_{}", base, suffix);
  return name;
}

}  // namespace

const Variable* Kernel::find_variable(Name variable) const {
  const Variable* argument = arguments.find(variable);
  return argument != nullptr ? argument : temporaries.find(variable);
}

void Kernel::put_variable(Variable variable) {
  (variable.is_temporary() ? temporaries : arguments).put(std::move(variable));
}

Name Kernel::add_domain(Domain domain) {
  const Name key = first_free(fmt::format("domain{}", domains.size()),
                              [&](Name candidate) { return domains.contains(candidate); });
  domain.name = key;
  for (const Name iname : domain.inames) inames.put({.name = iname, .domain = key});
  domains.put(std::move(domain));
  return key;
}

const Domain& Kernel::domain_of(Name iname) const { return domains.at(inames.at(iname).domain); }

bool Kernel::uses_name(Name candidate) const {
  return inames.contains(candidate) || find_variable(candidate) != nullptr ||
         rules.contains(candidate);
}

Name Kernel::fresh_name(std::string_view base) const {
  return first_free(base, [&](Name candidate) { return uses_name(candidate); });
}

Name Kernel::fresh_statement_id(std::string_view base) const {
  return first_free(base, [&](Name candidate) { return statements.contains(candidate); });
}

Program::Program(Kernel kernel) : entrypoints{kernel.name} { kernels.put(std::move(kernel)); }

const Kernel& Program::entrypoint(Name name) const {
  if (name.empty() && entrypoints.size() == 1) name = *entrypoints.begin();
  if (const Kernel* kernel = kernels.find(name)) return *kernel;
  std::vector<Name> known;
  for (const Kernel& kernel : kernels) known.push_back(kernel.name);
  throw Error(ErrorKind::General,
              name.empty() ? fmt::format("the program has {} entrypoints, so one must be named",
                                         entrypoints.size())
                           : fmt::format("the program has no kernel '{}'", name),
              {.fix = suggest(name, known)});
}

}  // namespace polyloom
