#pragma once

#include <optional>
#include <string>
#include <vector>

#include "polyloom/dtype.hpp"
#include "polyloom/target.hpp"

namespace polyloom {

struct Kernel;

/// Source text that goes before the kernel. Preambles are sorted by key, and each key appears once.
struct Preamble {
  std::string key;
  std::string code;
  friend bool operator==(const Preamble&, const Preamble&) = default;
};

/// Lets a client add functions, symbols and preambles to the language. Its functions and symbols
/// hide the built-in ones of the same name.
class Extension {
 public:
  struct Function {
    std::string name_in_target;
    std::vector<DType> parameters;
    std::vector<DType> results;  ///< The first is returned; the others are passed by pointer.
    std::vector<Preamble> preambles = {};
  };
  struct Symbol {
    std::string name_in_target;
    DType type;
  };

  virtual ~Extension() = default;

  [[nodiscard]] virtual std::optional<Function> function(Name /*name*/,
                                                         const std::vector<DType>& /*arguments*/,
                                                         const Target& /*target*/) const {
    return std::nullopt;
  }
  [[nodiscard]] virtual std::optional<Symbol> symbol(Name /*name*/,
                                                     const Kernel& /*kernel*/) const {
    return std::nullopt;
  }
  /// `called` has the functions that the generated code calls, by their names in the kernel.
  [[nodiscard]] virtual std::vector<Preamble> preambles(const Kernel& /*kernel*/,
                                                        const NameSet& /*called*/) const {
    return {};
  }
};

}  // namespace polyloom
