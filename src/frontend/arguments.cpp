#include "frontend/arguments.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace polyloom {
namespace {

using Parameter = Signature::Parameter;

[[noreturn]] void reject_call(const Signature& signature, const std::string& problem, Span span,
                              std::string fix = {}) {
  throw Error(ErrorKind::ArgumentType, fmt::format("{}() {}", signature.name, problem),
              {.span = std::move(span),
               .fix = fix.empty() ? "call it as " + to_string(signature) : std::move(fix)});
}

/// Where the parameter that takes `keyword` stands, or the number of parameters if none does.
size_t position_for(const Signature& signature, std::string_view keyword) {
  const std::vector<Parameter>& parameters = signature.parameters;
  return std::find_if(parameters.begin(), parameters.end(),
                      [&](const Parameter& each) {
                        return each.name == keyword || each.kind == Parameter::Kind::FreeKeywords;
                      }) -
         parameters.begin();
}

[[noreturn]] void reject_keyword(const Signature& signature, const std::string& keyword,
                                 const Span& span) {
  std::vector<Name> known;
  known.reserve(signature.parameters.size());
  for (const Parameter& parameter : signature.parameters) known.emplace_back(parameter.name);
  reject_call(signature, fmt::format("has no parameter '{}'", keyword), span,
              suggest(keyword, known));
}

}  // namespace

Arguments::Arguments(const Signature& signature, Value::List positional, Keywords keywords)
    : signature_(signature) {
  const std::vector<Parameter>& parameters = signature.parameters;
  std::vector<std::optional<Value>> given(parameters.size());
  for (size_t i = 0; i < positional.size(); ++i) {
    if (i == parameters.size() || parameters[i].kind != Parameter::Kind::Ordinary) {
      reject_call(signature, "got too many positional arguments", positional[i].span());
    }
    given[i] = std::move(positional[i]);
  }

  Value::Dict free;
  for (auto& entry : keywords) {
    const std::string& keyword = entry.first;
    Value& value = entry.second;
    const size_t at = position_for(signature, keyword);
    if (at == parameters.size()) reject_keyword(signature, keyword, value.span());
    if (given[at]) reject_call(signature, fmt::format("got '{}' twice", keyword), value.span());
    if (parameters[at].kind == Parameter::Kind::FreeKeywords) {
      free.emplace_back(keyword, std::move(value));
    } else {
      given[at] = std::move(value);
    }
  }
  if (!parameters.empty() && parameters.back().kind == Parameter::Kind::FreeKeywords) {
    given.back() = std::move(free);
  }

  bound_.reserve(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    std::optional<Value>& value = given[i];
    if (!value) value = parameters[i].default_value;
    if (!value) reject_call(signature, fmt::format("needs '{}'", parameters[i].name), {});
    bound_.emplace_back(signature.name, parameters[i].name, std::move(*value));
  }
}

const Argument& Arguments::operator[](std::string_view parameter) const {
  for (size_t i = 0; i < bound_.size(); ++i) {
    if (signature_.parameters[i].name == parameter) return bound_[i];
  }
  throw Error(ErrorKind::Internal,
              fmt::format("{}() declares no parameter '{}'", signature_.name, parameter));
}

Value Arguments::map_kernels(const std::function<Kernel(const Kernel&)>& change,
                             const std::function<bool(const Kernel&)>& concerns) const {
  if (const auto* kernel = subject().value().get_if<Kernel>()) return change(*kernel);
  const auto& program = subject().as<Program>("a kernel");
  const bool selective = concerns && program.kernels.size() > 1 &&
                         std::any_of(program.kernels.begin(), program.kernels.end(), concerns);
  Program result = program;
  for (const Kernel& kernel : program.kernels) {
    if (!selective || concerns(kernel)) result.kernels.put(change(kernel));
  }
  return result;
}

Value Arguments::map_kernels_with(const std::vector<Name>& names,
                                  const std::function<Kernel(const Kernel&)>& change) const {
  return map_kernels(change, [&](const Kernel& kernel) {
    return std::any_of(names.begin(), names.end(),
                       [&](Name name) { return kernel.uses_name(name); });
  });
}

Value Arguments::map_program(const std::function<Program(const Program&)>& change) const {
  Program result = change(subject().program());
  if (subject().value().is<Kernel>() && result.kernels.size() == 1) return result.kernels[0];
  return result;
}

}  // namespace polyloom
