#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "emit/dialect.hpp"
#include "emit/identifiers.hpp"
#include "polyloom/kernel.hpp"

namespace polyloom {

/// All that goes before the kernels: the types, functions and preambles that they turn out to need.
class Library {
 public:
  explicit Library(const Kernel& kernel);

  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  /// Whether NVIDIA's compiler may get the source, which then has to avoid its faults.
  [[nodiscard]] bool may_reach_nvidia() const { return may_reach_nvidia_; }
  [[nodiscard]] std::string type(const DType& type);
  /// For memory that is also used as other types.
  [[nodiscard]] std::string aliasing_type(const DType& type);
  [[nodiscard]] std::string field(const DType& record, Name name);
  /// The qualifier of what a pointer points to.
  [[nodiscard]] std::string_view qualifier(AddressSpace space) const;

  [[nodiscard]] bool has(std::string_view operation, const DType& type) const;
  /// An operation by its recipe. The result binds at least as tightly as a cast.
  [[nodiscard]] std::string call(std::string_view operation, const DType& type,
                                 const std::vector<std::string>& operands,
                                 AddressSpace space = AddressSpace::Private);
  /// The name of a function of the printer's making, "pl_" and `stem` if that is free. At the first
  /// use of `key`, `write` gives its definition under that name.
  [[nodiscard]] std::string define(const std::string& stem, const std::string& key,
                                   const std::function<std::string(const std::string&)>& write);

  /// The value of type `to` that has the bits of `text`.
  [[nodiscard]] std::string reinterpret(const std::string& text, const DType& from,
                                        const DType& to);

  /// Puts lines at the top of the file.
  void require(std::string_view lines);
  /// Asks the kernel's extensions about a call, and keeps the preambles that come with it.
  [[nodiscard]] Extension::Function foreign_function(const Expr& call);

  [[nodiscard]] std::string text();

 private:
  struct Subject {
    const DType& type;
    AddressSpace space;
    const std::string& name;
    const std::vector<std::string>& operands;
    std::string_view operation = {};
    std::string_view variability = {};  ///< Goes before each type.
  };

  [[nodiscard]] const Recipe* find(std::string_view operation, const DType& type) const;
  [[nodiscard]] std::string function(std::string_view operation, const DType& type,
                                     AddressSpace space);
  [[nodiscard]] std::string math_function(const std::string& operation, const DType& type);
  [[nodiscard]] std::string expand(std::string_view text, const Subject& subject);
  [[nodiscard]] std::string placeholder(char letter, const Subject& subject);
  [[nodiscard]] std::string compound_type(const DType& type);
  [[nodiscard]] std::string struct_definition(const DType& type, const std::string& name);
  [[nodiscard]] std::string record(const std::string& name, const std::string& fields,
                                   bool is_packed = false) const;
  [[nodiscard]] bool is_defined_by_user(const DType& record) const;
  void adopt_pyopencl_complex_types();

  const Kernel& kernel_;
  const Dialect& dialect_;
  bool may_reach_nvidia_;
  Identifiers members_;
  std::vector<std::string> top_lines_;
  std::map<std::string, std::string> preambles_;
  NameSet called_;
  std::unordered_map<DType, std::string, MemberHash> types_;
  std::unordered_map<std::string, std::string> functions_;
  std::unordered_map<std::string, std::string> aliasing_types_;
  std::unordered_map<std::string, int> stems_;
  std::string definitions_;
};

/// Whether it is a struct or a vector in the source.
[[nodiscard]] inline bool is_composite(const DType& type) {
  return type.is_vector() || type.is_complex() || type.record != nullptr;
}
[[nodiscard]] DType signed_like(const DType& type);
[[nodiscard]] DType unsigned_like(const DType& type);
/// The most alignment that an access to a whole vector can use, in bytes.
[[nodiscard]] int64_t useful_alignment(const DType& vector);

}  // namespace polyloom
