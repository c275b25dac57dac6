// A launcher's signature, its header, and the files around it.

#include "polyloom/launcher.hpp"

#include <algorithm>

#include "emit/identifiers.hpp"
#include "emit/library.hpp"
#include "launcher/host_function.hpp"
#include "launcher/platform.hpp"
#include "runtime/backend.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

std::string parameter_type(const Variable& argument, bool is_written, const Platform& platform) {
  const std::string element = is_composite(argument.type) ? "void" : host_type(argument.type);
  if (argument.role == Variable::Role::Value) {
    return is_composite(argument.type) ? "const void *" : element + " ";
  }
  if (!platform.buffer.empty()) return std::string(platform.buffer);
  return (is_written ? "" : "const ") + element +
         (argument.is_pointer_table() ? " *const *" : " *");
}

std::vector<Launcher::Parameter> launcher_parameters(const GeneratedCode& code,
                                                     const Platform& platform) {
  Identifiers identifiers;
  for (const GeneratedCode::DeviceFunction& function : code.functions) {
    // No parameter may hide these.
    std::ignore = identifiers.function(function.name);
    std::ignore = identifiers.function(function.name.str() + "_entry");
  }
  std::vector<Launcher::Parameter> parameters;
  for (const Variable& argument : code.kernel.arguments) {
    parameters.push_back({argument.name,
                          parameter_type(argument, code.written.contains(argument.name), platform),
                          identifiers.variable(argument.name)});
  }
  if (!platform.stream.empty()) {
    parameters.push_back({{}, "void *", identifiers.variable(code.kernel.fresh_name("stream"))});
  }
  return parameters;
}

std::string launcher_signature(const Launcher& launcher) {
  std::vector<std::string> parameters;
  for (const Launcher::Parameter& parameter : launcher.parameters) {
    parameters.push_back(parameter.type + parameter.name);
  }
  return fmt::format("int {}({})", launcher.name,
                     parameters.empty() ? "void" : join(parameters, ", "));
}

/// Such as "float32, shape (n, 3), strides (3, 1), written".
std::string describe_argument(const Variable& argument, bool is_written) {
  std::string text = to_string(argument.type);
  if (argument.role == Variable::Role::Value) {
    return is_composite(argument.type) ? "the address of one " + text + " on the host" : text;
  }
  const auto tuple = [](const std::vector<Expr>& items) {
    std::vector<std::string> parts;
    for (const Expr& item : items) parts.push_back(item ? to_string(item) : "-");
    return "(" + join(parts, ", ") + ")";
  };
  std::vector<Expr> extents;
  for (const Axis& axis : argument.axes) extents.push_back(axis.extent);
  if (!extents.empty())
    text += ", shape " + tuple(extents) + ", strides " + tuple(strides_of(argument));
  if (argument.offset) text += ", offset " + to_string(argument.offset);
  if (argument.alignment > 0) text += fmt::format(", aligned to {} bytes", argument.alignment);
  return is_written ? text + ", written" : text;
}

std::string launcher_header(const GeneratedCode& code, const Launcher& launcher,
                            const Platform& platform, bool is_private) {
  std::string text =
      fmt::format("#include <stdint.h>\n{}\n{}\n", platform.header_needs, status_definition());
  if (is_private) return text;
  const auto comment = [&](const std::string& words) { text += host_comment(words) + "\n"; };
  comment(fmt::format("Runs the kernel '{}', and returns a polyloom_status.", code.kernel.name));
  for (const Launcher::Parameter& parameter : launcher.parameters) {
    const Variable* argument = code.kernel.arguments.find(parameter.argument);
    comment(fmt::format("  {}: {}", parameter.name,
                        argument == nullptr
                            ? fmt::format("a {}, which the call does not wait for", platform.stream)
                            : describe_argument(*argument, code.written.contains(argument->name))));
  }
  for (const Requirement& requirement : code.requirements) {
    comment("It checks " + requirement.description + ".");
  }
  return text + "POLYLOOM_EXTERN " + launcher_signature(launcher) + ";\n";
}

/// A literal of C, over as many lines as `text` has.
std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\n') {
      literal += i + 1 == text.size() ? "\\n" : "\\n\"\n    \"";
    } else if (c == '"' || c == '\\' || (c == '?' && literal.ends_with('?'))) {
      literal += {'\\', c};
    } else if (c < ' ' || c > '~') {
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    } else {
      literal += c;
    }
  }
  return literal + "\"";
}

/// The types and functions that the printer defines get names of this launcher's own.
std::string with_own_helpers(std::string_view code, const std::string& launcher) {
  std::string text;
  for (size_t at = code.find("pl_"); at != std::string_view::npos; at = code.find("pl_")) {
    text += code.substr(0, at);
    const bool starts_name = text.empty() || !continues_name(text.back());
    text += starts_name ? "pl_" + launcher + "_" : "pl_";
    code.remove_prefix(at + 3);
  }
  return text.append(code);
}

std::string kernels_of(const GeneratedCode& code, const std::string& launcher, bool is_private) {
  if (code.kernel.target.language == Target::Language::OpenCL) {
    return fmt::format("static const char pl_text_{}[] =\n    {};\n", launcher,
                       string_literal(code.device_code));
  }
  std::string text = code.device_code + (code.entry_code.empty() ? "" : "\n") + code.entry_code;
  const bool is_c = code.kernel.target.language == Target::Language::C;
  for (size_t i = 0; is_c && i < code.functions.size(); ++i) {
    // Or a function of the same name elsewhere in the program could take their place.
    const GeneratedCode::DeviceFunction& function = code.functions[i];
    text.insert(text.rfind(fmt::format("int {}_entry(void **", function.name)), "static ");
    text.insert(text.rfind(function.declaration + " {"), "static ");
  }
  if (is_private) text = with_own_helpers(text, launcher);
  if (!is_c) return text;
  return "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n" + text +
         "\n#ifdef __cplusplus\n}\n#endif\n";
}

/// What the launcher's statements name, other than the support code.
std::string launcher_needs(const GeneratedCode& code, const std::string& launcher,
                           const Platform& platform) {
  std::string text;
  for (const GeneratedCode::DeviceFunction& function : code.functions) {
    text += fmt::format(fmt::runtime(platform.declaration), function.name);
  }
  if (code.kernel.target.language != Target::Language::OpenCL) return text;
  const std::string flags = join(runtime::user_flags(code.kernel), " ");
  return fmt::format(
      "static pl_source pl_source_{0} = {{\n    pl_text_{0}, {{{1}, {2}}}, NULL}};\n", launcher,
      string_literal(flags), string_literal("-cl-fp32-correctly-rounded-divide-sqrt " + flags));
}

std::string launcher_name(const GeneratedCode& code, Name wanted) {
  Identifiers identifiers;
  for (const GeneratedCode::DeviceFunction& function : code.functions) {
    std::ignore = identifiers.variable(function.name);
  }
  if (wanted.empty()) return identifiers.function("launch_" + code.kernel.name.str());
  if (identifiers.function(wanted) == wanted.str()) return wanted.str();
  throw Error(ErrorKind::General, fmt::format("'{}' cannot name a launcher", wanted),
              {.fix = "choose an identifier of C that neither the kernel nor a library has"});
}

}  // namespace

std::vector<Launcher::File> Launcher::files() const {
  const Platform& platform = platform_of(language);
  const std::string notice = "// Generated by Polyloom.\n\n";
  std::vector<File> all = {{".h", notice + "#pragma once\n\n" + header}};
  const bool are_apart = !platform.device_suffix.empty();
  all.push_back(
      {std::string(platform.suffix), notice + (are_apart ? "" : device_code + "\n") + host_code});
  if (are_apart) all.push_back({std::string(platform.device_suffix), notice + device_code});
  return all;
}

Launcher make_launcher(const GeneratedCode& code, const LauncherOptions& options) {
  const Target::Language language = code.kernel.target.language;
  const Platform& platform = platform_of(language);
  Launcher launcher{.language = language,
                    .name = launcher_name(code, options.name),
                    .parameters = launcher_parameters(code, platform)};
  launcher.header = launcher_header(code, launcher, platform, options.is_private);
  launcher.device_code = kernels_of(code, launcher.name, options.is_private);
  launcher.host_code = fmt::format(
      "{}\n{}\n{}\n{}{} {{\n{}}}\n", launcher.header, support_code(platform),
      launcher_needs(code, launcher.name, platform), options.is_private ? "static " : "",
      launcher_signature(launcher), launcher_body(code, launcher, options));
  return launcher;
}

}  // namespace polyloom
