#include <algorithm>

#include "polyloom/make_kernel.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

[[noreturn]] void refuse_einsum(const std::string& spec, std::string_view reason,
                                std::string fix = {}) {
  throw Error(ErrorKind::ArgumentValue, fmt::format("the einsum '{}' {}", spec, reason),
              {.fix = std::move(fix)});
}

/// The labels of each operand, then those of the result.
std::vector<std::vector<Name>> einsum_labels(const std::string& spec) {
  const size_t arrow = spec.find("->");
  if (arrow == std::string::npos)
    refuse_einsum(spec, "has no '->'", "name the result's axes, as in 'ij,j->i'");
  std::vector<std::vector<Name>> labels(1);
  for (size_t i = 0; i < spec.size(); ++i) {
    const char letter = spec[i];
    if (i == arrow || (letter == ',' && i < arrow)) {
      labels.emplace_back();
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.back().emplace_back(std::string(1, letter));
    } else if (letter != ' ' && i != arrow + 1) {
      refuse_einsum(spec, "has a label that is no letter", "label each axis with one ASCII letter");
    }
  }
  return labels;
}

Expr element_of(Name array, const std::vector<Name>& inames) {
  std::vector<Expr> indices(inames.size());
  std::transform(inames.begin(), inames.end(), indices.begin(), Expr::variable);
  return Expr::subscript(array, std::move(indices));
}

void add_range(Domain& domain, Name iname, Name size) {
  domain.inames.push_back(iname);
  domain.constraints.push_back(at_least(Affine(iname), 0));
  domain.constraints.push_back(less_than(Affine(iname), Affine(size)));
}

}  // namespace

Kernel make_einsum(const std::string& spec, const std::vector<Name>& operands,
                   const MakeKernelOptions& options) {
  const std::vector<std::vector<Name>> labels = einsum_labels(spec);
  if (labels.size() != operands.size() + 1) {
    refuse_einsum(
        spec, fmt::format("has {} operands, but {} are named", labels.size() - 1, operands.size()));
  }
  const NameSet kept(labels.back());
  if (kept.size() != labels.back().size()) refuse_einsum(spec, "repeats a label in its result");
  NameSet all;
  std::vector<Expr> factors;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] == Name("out"))
      refuse_einsum(spec, "cannot have an operand 'out': that is its result");
    all |= NameSet(labels[i]);
    factors.push_back(element_of(operands[i], labels[i]));
  }
  if (!all.includes(kept)) {
    refuse_einsum(spec, fmt::format("has no operand with {}", quoted_list((kept - all).list())));
  }

  Domain domain;
  const NameSet summed = all - kept;
  for (const std::vector<Name>& inames : {labels.back(), summed.list()}) {
    for (const Name iname : inames) add_range(domain, iname, "N" + iname.str());
  }
  Expr value = factors.size() == 1 ? factors[0] : Expr::make(ExprKind::Product, std::move(factors));
  if (!summed.empty()) {
    value = Expr(
        {.kind = ExprKind::Reduction, .name = "sum", .operands = {value}, .inames = summed.list()});
  }
  const Statement statement{
      .name = {}, .targets = {element_of("out", labels.back())}, .value = value};
  Kernel kernel = make_kernel({domain}, {statement}, "...", options);
  if (kernel.name == Kernel().name)
    kernel.name = fmt::format("einsum{}to{}_kernel", operands.size(), kept.size());
  return kernel;
}

Kernel make_copy_kernel(const std::string& new_tags, const std::string& old_tags) {
  Variable output{
      .name = "output", .space = AddressSpace::Global, .axes = with_axis_tags({}, new_tags)};
  Domain domain;
  std::vector<Expr> sizes;
  for (Axis& axis : output.axes) {
    const Name size = fmt::format("n{}", sizes.size());
    add_range(domain, fmt::format("i{}", sizes.size()), size);
    axis.extent = sizes.emplace_back(Expr::variable(size));
  }
  Variable input{.name = "input", .space = AddressSpace::Global, .axes = dense_axes(sizes)};
  if (!old_tags.empty()) input.axes = with_axis_tags(std::move(input.axes), old_tags);

  const Statement statement{.name = {},
                            .targets = {element_of("output", domain.inames)},
                            .value = element_of("input", domain.inames)};
  Kernel kernel = make_kernel({domain}, {statement}, {input, output, "..."});
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto needs_constant_index = [&](const Variable& array) {
      return array.axes[i].layout.kind >= AxisLayout::Kind::Separate;
    };
    if (!needs_constant_index(input) && !needs_constant_index(output)) continue;
    kernel.inames.edit(domain.inames[i], [](Iname& iname) { iname.tag = {LoopTag::Kind::Unroll}; });
  }
  return kernel;
}

}  // namespace polyloom
