#include <bit>
#include <set>

#include "polyloom/serialize.hpp"
#include "serialize/format.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// Takes a value apart into the numbers, texts and other leaves that `Sink` accepts.
template <class Sink>
class FieldWalker {
 public:
  explicit FieldWalker(Sink& sink) : sink_(sink) {}

  template <class T>
  void walk(const T& value) {
    if constexpr (requires { sink_.leaf(value); }) {
      sink_.leaf(value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      sink_.number(static_cast<int64_t>(value));
    } else if constexpr (requires { value.begin(); }) {
      walk(value.size());
      for (const auto& item : value) walk(item);
    } else {
      visit_fields(value, [&](std::string_view names, const auto&... fields) {
        sink_.field_names(names);
        (walk(fields), ...);
      });
    }
  }
  void walk(const Span& /*span*/) {}
  void walk(const Program& program) { walk(program.kernels), walk(program.entrypoints); }
  void walk(const std::pair<Name, Expr>& pair) { walk(pair.first), walk(pair.second); }
  void walk(std::optional<bool> flag) { walk(flag ? 1 + static_cast<int>(*flag) : 0); }

 private:
  Sink& sink_;
};

template <class T, class... Options>
concept OneOf = (std::same_as<T, Options> || ...);

class Hasher {
 public:
  uint64_t hash = 0;

  void number(int64_t value) { hash = hash_combine(hash, static_cast<uint64_t>(value)); }
  static void field_names(std::string_view /*names*/) {}

  template <OneOf<Name, Expr, Affine, DType, std::string, Tag, std::shared_ptr<const Extension>> T>
  void leaf(const T& value) {
    if constexpr (std::same_as<T, std::string>) {
      hash = hash_combine(hash, hash_text(value));
    } else if constexpr (std::same_as<T, Tag>) {
      hash = hash_combine(hash, value.user ? value.user->hash() : hash_text(value.text));
    } else if constexpr (requires { value.hash(); }) {
      hash = hash_combine(hash, value.hash());
    }
  }
};

class ByteWriter {
 public:
  explicit ByteWriter(const SerializationHooks& hooks) : hooks_(hooks) {}

  std::string bytes;

  void number(int64_t value) {
    uint64_t rest = (static_cast<uint64_t>(value) << 1U) ^ (value < 0 ? UINT64_MAX : 0);
    for (; rest >= 0x80U; rest >>= 7U) bytes += static_cast<char>(rest | 0x80U);
    bytes += static_cast<char>(rest);
  }

  void field_names(std::string_view names) {
    if (described_.insert(names).second) write(std::string(names));
  }

  template <OneOf<Name, Expr, Affine, DType, std::string, Tag, std::shared_ptr<const Extension>> T>
  void leaf(const T& value) {
    write(value);
  }

 private:
  template <class... Parts>
  void parts(const Parts&... values) {
    (FieldWalker(*this).walk(values), ...);
  }

  template <class Hook, class Object>
  void write_foreign(const Hook& save, const Object& object) {
    if (!save)
      throw Error(ErrorKind::Unsupported, "saving a client's tag or extension needs a hook");
    write(save(object));
  }

  void write(const std::string& text) {
    parts(text.size());
    bytes += text;
  }

  void write(Name name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, numbers_.size());
    parts(entry->second);
    if (is_new) write(name.str());
  }

  void write(const Tag& tag) {
    parts(tag.text, tag.user != nullptr);
    if (tag.user) write_foreign(hooks_.save_tag, tag.user);
  }

  void write(const std::shared_ptr<const Extension>& extension) {
    write_foreign(hooks_.save_extension, extension);
  }

  void write(const DType& type) {
    parts(type.kind);
    if (type.is_known()) parts(type.bits, type.lanes, type.record != nullptr);
    if (type.record) parts(*type.record);
  }

  void write(const Affine& value) {
    parts(value.constant(), value.terms().size());
    for (const Affine::Term& term : value.terms()) {
      parts(term.coefficient, term.variable);
      if (term.floor) parts(term.floor->numerator, term.floor->denominator);
    }
  }

  void write(const Expr& expr) {
    parts(static_cast<bool>(expr));
    if (!expr) return;
    if (++depth_ >= saved::deepest) {
      throw Error(ErrorKind::Limit,
                  fmt::format("an expression nests more than {} levels deep", saved::deepest));
    }
    parts(expr->kind, expr->name, expr->type, expr->integer, std::bit_cast<int64_t>(expr->real),
          expr->inames, expr->tags, expr->operands);
    --depth_;
  }

  const SerializationHooks& hooks_;
  NameMap<size_t> numbers_;
  std::set<std::string_view> described_;
  int depth_ = 0;
};

}  // namespace

std::string saved::with_header(std::string_view body) {
  std::string bytes(magic);
  bytes += version;
  const uint64_t checksum = hash_text(body);
  for (unsigned shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(checksum >> shift);
  return bytes += body;
}

std::string serialize(const Program& program, const SerializationHooks& hooks) {
  ByteWriter writer(hooks);
  FieldWalker(writer).walk(program);
  return saved::with_header(writer.bytes);
}

uint64_t structural_hash(const Program& program) {
  Hasher hasher;
  FieldWalker(hasher).walk(program);
  return hasher.hash;
}

}  // namespace polyloom
