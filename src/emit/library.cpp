#include "emit/library.hpp"

#include <algorithm>

#include "analysis/functions.hpp"
#include "analysis/types_values.hpp"
#include "lower/grid.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

int recipe_type(const Dialect& dialect, const DType& type) {
  if (type.is_vector()) {
    return is_native_vector(dialect, type) ? Recipe::NativeVector : Recipe::StructVector;
  }
  switch (type.kind) {
    case DType::Kind::Bool:
      return Recipe::Bool;
    case DType::Kind::Int:
      return Recipe::Signed;
    case DType::Kind::UInt:
      return Recipe::Unsigned;
    case DType::Kind::Float:
      return Recipe::Real;
    default:
      return type.is_complex() ? Recipe::Complex : 0;
  }
}

bool defines_function(const Recipe& recipe) {
  return recipe.text.find("$F") != std::string_view::npos;
}

int64_t natural_alignment(const DType& type) {
  if (!type.record) return real_part_type(type).size();
  int64_t most = 1;
  for (const Record::Field& field : type.record->fields) {
    most = std::max(most, natural_alignment(field.type));
  }
  return most;
}

}  // namespace

DType signed_like(const DType& type) { return {DType::Kind::Int, type.bits, type.lanes}; }
DType unsigned_like(const DType& type) { return {DType::Kind::UInt, type.bits, type.lanes}; }
int64_t useful_alignment(const DType& vector) { return std::min<int64_t>(vector.size(), 16); }

Library::Library(const Kernel& kernel)
    : kernel_(kernel),
      dialect_(dialect_of(kernel.target.language)),
      may_reach_nvidia_(has("opaque", int32) && !wants_lane_loops(kernel.target)) {
  require(dialect_.file_needs);
  for (const Preamble& preamble : kernel.preambles) preambles_.emplace(preamble.key, preamble.code);
}

std::string Library::type(const DType& type) {
  if (is_composite(type)) {
    if (const auto found = types_.find(type); found != types_.end()) return found->second;
    std::string name = compound_type(type);
    return types_[type] = std::move(name);
  }
  if (type == float32) return "float";
  if (type == float64) {
    require(dialect_.double_needs);
    return "double";
  }
  if (!type.is_known()) throw Error(ErrorKind::Internal, "a value has no type");
  // A bool is a byte of 0 or 1, and a float16 is kept as its bits.
  const auto& names =
      type.kind == DType::Kind::Int ? dialect_.signed_types : dialect_.unsigned_types;
  return std::string(names.at(std::countr_zero(type.bits) - 3));
}

std::string Library::aliasing_type(const DType& type) {
  std::string plain = this->type(type);
  if (dialect_.records_may_alias && is_composite(type)) return plain;
  const auto [entry, is_new] =
      aliasing_types_.try_emplace(plain, "pl_aliasing_" + (type.record ? plain : to_string(type)));
  if (is_new) {
    definitions_ +=
        fmt::format(fmt::runtime(dialect_.aliasing_typedef), plain, entry->second) + "\n\n";
  }
  return entry->second;
}

std::string Library::compound_type(const DType& type) {
  const bool is_native = is_native_vector(dialect_, type);
  if (is_native && type.is_bool()) return this->type(unsigned_like(type));
  if (type.record && !type.is_vector()) {
    if (is_defined_by_user(type)) return type.record->name.str();
    const std::string name = fmt::format("pl_struct_{}", types_.size());
    types_[type] = name;
    const std::string definition = struct_definition(type, name);
    definitions_ += definition;
    return name;
  }

  const std::string part = this->type(type.is_vector() ? type.element() : real_part_type(type));
  if (is_native && dialect_.vector_typedef.empty()) return short_name(type);
  const std::string name =
      type.record ? fmt::format("{}x{}", part, type.lanes) : "pl_" + to_string(type);
  if (is_native) {
    require(dialect_.vector_needs);
    definitions_ += fmt::format(fmt::runtime(dialect_.vector_typedef), part, name, type.size(),
                                type.element().size());
  } else if (type.is_vector()) {
    definitions_ += record(name, fmt::format(" {} s[{}]; ", part, std::bit_ceil(type.lanes)));
  } else {
    definitions_ += record(name, " " + part + " real, imag; ");
  }
  definitions_ += "\n\n";
  return name;
}

std::string Library::record(const std::string& name, const std::string& fields,
                            bool is_packed) const {
  return fmt::format(fmt::runtime(dialect_.record), name, is_packed ? dialect_.packed : "", fields);
}

bool Library::is_defined_by_user(const DType& record) const {
  return record.kind == DType::Kind::Opaque ||
         std::any_of(kernel_.preambles.begin(), kernel_.preambles.end(),
                     [&](const Preamble& given) {
                       return has_identifier(given.code, record.record->name.str());
                     });
}

std::string Library::struct_definition(const DType& type, const std::string& name) {
  std::vector<Record::Field> fields = type.record->fields;
  std::stable_sort(fields.begin(), fields.end(),
                   [](const auto& a, const auto& b) { return a.offset < b.offset; });
  std::string body;
  int64_t end = 0;
  bool is_packed = type.size() % natural_alignment(type) != 0;
  const auto pad_to = [&](int64_t offset) {
    if (offset < end) {
      throw Error(ErrorKind::Unsupported,
                  fmt::format("the fields of '{}' overlap", type.record->name));
    }
    if (offset > end) {
      body += fmt::format("  {} pl_padding_{}[{}];\n", this->type(uint8), end, offset - end);
    }
  };
  for (const Record::Field& member : fields) {
    pad_to(member.offset);
    body += fmt::format("  {} {};\n", this->type(member.type), members_.variable(member.name));
    is_packed = is_packed || member.offset % natural_alignment(member.type) != 0;
    end = member.offset + member.type.size();
  }
  pad_to(type.size());
  if (is_packed && dialect_.packed.empty()) {
    throw Error(ErrorKind::Unsupported, fmt::format("{} has no packed structs", dialect_.name),
                {.fix = "make the dtype with align=True"});
  }
  return record(name, "\n" + body, is_packed) + "\n\n";
}

std::string Library::field(const DType& record, Name name) {
  return record.is_complex() || is_defined_by_user(record) ? name.str() : members_.variable(name);
}

std::string_view Library::qualifier(AddressSpace space) const {
  if (space == AddressSpace::Private) return "";
  if (space == AddressSpace::Local) return dialect_.local_pointer;
  return space == AddressSpace::Constant ? dialect_.constant_pointer : dialect_.global_pointer;
}

const Recipe* Library::find(std::string_view operation, const DType& type) const {
  const int wanted = recipe_type(dialect_, type);
  for (const auto recipes : {dialect_.recipes, dialect_.hardware_recipes,
                             dialect_.family_recipes[0], dialect_.family_recipes[1],
                             dialect_.family_recipes[2], real_recipes(), complex_recipes()}) {
    for (const Recipe& recipe : recipes) {
      if (((recipe.types & wanted) != 0 || recipe.types == Recipe::Untyped) &&
          recipe.name == operation && (recipe.bits == 0 || recipe.bits == type.bits)) {
        return &recipe;
      }
    }
  }
  return nullptr;
}

bool Library::has(std::string_view operation, const DType& type) const {
  return find(operation, type) != nullptr;
}

std::string Library::call(std::string_view operation, const DType& type,
                          const std::vector<std::string>& operands, AddressSpace space) {
  const Recipe* recipe = find(operation, type);
  if (recipe == nullptr || defines_function(*recipe)) {
    return function(operation, type, space) + "(" + join(operands, ", ") + ")";
  }
  require(recipe->needs);
  return expand(recipe->text, {type, space, {}, operands});
}

std::string Library::math_function(const std::string& operation, const DType& type) {
  if (!type.is_float()) {
    throw Error(ErrorKind::Unsupported,
                fmt::format("{} has no '{}' of {}", dialect_.name, operation, to_string(type)));
  }
  std::string name = fmt::format("{}{}{}", dialect_.math_prefix, operation,
                                 type.bits == 32 ? dialect_.single_suffix : "");
  require(dialect_.math_needs);
  if (has_identifier(dialect_.simd_functions, operation)) {
    const std::string number = this->type(type);
    const std::vector parameters(find_builtin(operation)->arity, number);
    require(fmt::format(fmt::runtime(dialect_.simd_needs), number, name, join(parameters, ", ")));
  }
  return name;
}

std::string Library::function(std::string_view operation, const DType& type, AddressSpace space) {
  std::string stem(operation);
  const Recipe* recipe = find(operation, type);
  const std::string_view known = dialect_.math_functions;
  if (recipe == nullptr && !known.empty() && !has_identifier(known, operation)) {
    recipe = find(fmt::format("math_of_{}", find_builtin(stem)->arity), type);
  }
  if (recipe == nullptr) return math_function(stem, type);
  require(expand(recipe->needs, {type, space, {}, {}, operation}));
  if (recipe->types != Recipe::Untyped) stem += "_" + to_string(type);
  if (qualifier(space) != qualifier(AddressSpace::Private)) {
    stem += space == AddressSpace::Local ? "_local" : "_global";
  }
  return define(stem, stem, [&](const std::string& name) {
    std::string text = expand(recipe->text, {type, space, name, {}, operation});
    const bool may_index = (type.is_integer() || type.is_bool()) && !type.is_vector() &&
                           recipe->text.find("$S") == std::string_view::npos;
    if (dialect_.uniform.empty() || !may_index) return text;
    return text.append("\n\n").append(dialect_.helper) +
           expand(recipe->text, {type, space, name, {}, operation, dialect_.uniform});
  });
}

std::string Library::reinterpret(const std::string& text, const DType& from, const DType& to) {
  if (from == to) return text;
  const std::string source = type(from);
  const std::string result = type(to);
  const auto write = [&](const std::string& name) {
    return fmt::format("{} {}({} x) {{\n{}\n}}", result, name, source,
                       fmt::format(fmt::runtime(dialect_.reinterpret), result, source));
  };
  return define("reinterpret", source + " as " + result, write) + "(" + text + ")";
}

std::string Library::define(const std::string& stem, const std::string& key,
                            const std::function<std::string(const std::string&)>& write) {
  if (const auto found = functions_.find(key); found != functions_.end()) return found->second;
  const int uses = stems_[stem]++;
  const std::string name = uses == 0 ? "pl_" + stem : fmt::format("pl_{}_{}", stem, uses);
  const std::string definition = write(name);  // Defines what it calls, first.
  definitions_.append(dialect_.helper).append(definition).append("\n\n");
  return functions_[key] = name;
}

std::string Library::expand(std::string_view text, const Subject& subject) {
  std::string result;
  for (size_t at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
    result += text.substr(0, at);
    const char letter = text[at + 1];
    text.remove_prefix(at + 2);
    if (letter != '(' && letter != '[') {
      if (std::string_view("TUWI").find(letter) != std::string_view::npos)
        result += subject.variability;
      result += placeholder(letter, subject);
      continue;
    }
    const size_t end = text.find_first_of(")]");
    const DType part = subject.type.is_complex() ? real_part_type(subject.type) : uint32;
    result += function(text.substr(0, end), letter == '(' ? subject.type : part, subject.space);
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

std::string Library::placeholder(char letter, const Subject& subject) {
  const DType& of = subject.type;
  switch (letter) {
    case 'F':
      return subject.name;
    case 'O':
      return std::string(subject.operation);
    case 'T':
      return type(of);
    case 'E':
      return type(of.is_vector() ? of.element() : real_part_type(of));
    case 'U':
      return type(unsigned_like(of));
    case 'W':
      return type(of.bits < 32 ? uint32 : unsigned_like(of));
    case 'I':
      return type(signed_like(of));
    case 'S':
      return std::string(qualifier(subject.space));
    case 'H':
      return std::string(dialect_.infinity);
    case 'B':
      return std::to_string(of.bits);
    case 'N':
      return std::to_string(of.lanes);
    case 'A':
      return std::to_string(useful_alignment(of));
    default:
      return subject.operands.at(letter - '0');
  }
}

void Library::require(std::string_view lines) {
  if (!lines.empty() &&
      std::find(top_lines_.begin(), top_lines_.end(), lines) == top_lines_.end()) {
    top_lines_.emplace_back(lines);
  }
}

Extension::Function Library::foreign_function(const Expr& call) {
  std::vector<DType> arguments;
  for (const Expr& operand : call->operands) arguments.push_back(operand->type);
  std::optional<Extension::Function> found =
      find_extension_function(kernel_, call->name, arguments);
  if (!found) {
    throw Error(
        ErrorKind::Type,
        fmt::format("'{}' does not accept the argument types that it asked for", call->name),
        {.span = call->span});
  }
  require(dialect_.foreign_needs);
  called_.insert(call->name);
  for (const Preamble& preamble : found->preambles) preambles_.emplace(preamble.key, preamble.code);
  return *std::move(found);
}

/// Preambles that were written for pyopencl pass complex numbers in the types of its header.
void Library::adopt_pyopencl_complex_types() {
  const auto is_named = [&](std::string_view name) {
    return std::any_of(preambles_.begin(), preambles_.end(),
                       [&](const auto& entry) { return has_identifier(entry.second, name); });
  };
  for (const auto& [ours, part] :
       {std::pair("pl_complex128", "double"), {"pl_complex64", "float"}}) {
    const std::string theirs = fmt::format("c{}_t", part);
    if (!is_named(theirs)) continue;
    require(
        "#ifdef cl_khr_fp64\n#define PYOPENCL_DEFINE_CDOUBLE\n#endif\n#include "
        "<pyopencl-complex.h>");
    const std::string definition = record(ours, fmt::format(" {} real, imag; ", part));
    if (const size_t at = definitions_.find(definition); at != std::string::npos) {
      definitions_.replace(at, definition.size(), fmt::format("typedef {} {};", theirs, ours));
    }
  }
}

std::string Library::text() {
  for (const auto& extension : kernel_.extensions) {
    for (Preamble& preamble : extension->preambles(kernel_, called_)) {
      preambles_.emplace(std::move(preamble.key), std::move(preamble.code));
    }
  }
  if (!preambles_.empty()) require(dialect_.foreign_needs);
  if (kernel_.target.language == Target::Language::OpenCL) adopt_pyopencl_complex_types();
  std::string text = top_lines_.empty() ? "" : join(top_lines_, "\n") + "\n\n";
  for (const auto& [key, code] : preambles_) text.append(trim(code)).append("\n\n");
  return text + definitions_;
}

}  // namespace polyloom
