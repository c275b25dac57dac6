#include "polyloom/value.hpp"

#include <array>

#include "support/text.hpp"

namespace polyloom {
namespace {

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\' || byte == '\n') literal += '\\';
    literal += byte == '\n' ? 'n' : byte;
  }
  return literal + '"';
}

std::string real_literal(double value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

template <class Items>
std::string tuple_literal(const Items& items) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(to_string(Value(item)));
  return fmt::format("({}{})", join(parts, ", "), parts.size() == 1 ? "," : "");
}

std::string dict_literal(const Value::Dict& entries) {
  std::vector<std::string> parts;
  parts.reserve(entries.size());
  for (const auto& [key, value] : entries)
    parts.push_back(to_string(key) + ": " + to_string(value));
  return fmt::format("{{{}}}", join(parts, ", "));
}

std::string_view type_without_spelling(const Value& value) {
  if (value.is<Match>() || value.is<StackMatch>()) return "match";
  if (value.is<Variable>()) return "variable";
  if (value.is<Statement>()) return "statement";
  if (value.is<Rule>()) return "rule";
  if (value.is<Target>()) return "target";
  if (value.is<Tag>()) return "tag";
  return value.is<Value::Function>() ? "function" : "kernel";
}

}  // namespace

Value::Value(Auto held) : held_(held) {}
Value::Value(Ellipsis held) : held_(held) {}
Value::Value(bool held) : held_(held) {}
Value::Value(int held) : held_(int64_t{held}) {}
Value::Value(int64_t held) : held_(held) {}
Value::Value(double held) : held_(held) {}
Value::Value(std::string held) : held_(std::move(held)) {}
Value::Value(const char* held) : held_(std::string(held)) {}
Value::Value(Name held) : held_(held.str()) {}
Value::Value(List held) : held_(std::move(held)) {}
Value::Value(Dict held) : held_(std::move(held)) {}
Value::Value(NameSet held) : held_(std::move(held)) {}
Value::Value(Expr held) : held_(std::move(held)) {}
Value::Value(DType held) : held_(std::move(held)) {}
Value::Value(Tag held) : held_(std::move(held)) {}
Value::Value(LoopTag held) : held_(held) {}
Value::Value(AddressSpace held) : held_(held) {}
Value::Value(Match held) : held_(std::move(held)) {}
Value::Value(StackMatch held) : held_(std::move(held)) {}
Value::Value(Domain held) : held_(std::move(held)) {}
Value::Value(Variable held) : held_(std::move(held)) {}
Value::Value(Statement held) : held_(std::move(held)) {}
Value::Value(Rule held) : held_(std::move(held)) {}
Value::Value(Target held) : held_(std::move(held)) {}
Value::Value(Kernel held) : held_(std::move(held)) {}
Value::Value(Program held) : held_(std::move(held)) {}
Value::Value(Function held) : held_(std::move(held)) {}

std::string to_string(const Value& value) {
  if (value.is_none()) return "None";
  if (value.is<Value::Auto>()) return "lp.auto";
  if (value.is<Value::Ellipsis>()) return "...";
  if (const auto* flag = value.get_if<bool>()) return *flag ? "True" : "False";
  if (const auto* integer = value.get_if<int64_t>()) return std::to_string(*integer);
  if (const auto* real = value.get_if<double>()) return real_literal(*real);
  if (const auto* text = value.get_if<std::string>()) return string_literal(*text);
  if (const auto* items = value.get_if<Value::List>()) return tuple_literal(*items);
  if (const auto* names = value.get_if<NameSet>()) return tuple_literal(*names);
  if (const auto* entries = value.get_if<Value::Dict>()) return dict_literal(*entries);
  if (const auto* expr = value.get_if<Expr>()) return string_literal(to_string(*expr));
  if (const auto* type = value.get_if<DType>()) return "np." + to_string(*type);
  if (const auto* tag = value.get_if<LoopTag>()) return string_literal(to_string(*tag));
  if (const auto* domain = value.get_if<Domain>()) return string_literal(to_string(*domain));
  if (const auto* tag = value.get_if<Tag>(); tag != nullptr && !tag->user) {
    return string_literal(tag->text);
  }
  if (const auto* space = value.get_if<AddressSpace>()) {
    constexpr std::array names{"auto", "private", "local", "global", "constant"};
    return string_literal(names.at(static_cast<size_t>(*space)));
  }
  return fmt::format("<{}>", type_without_spelling(value));
}

}  // namespace polyloom
