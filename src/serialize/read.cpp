#include <algorithm>
#include <bit>
#include <map>

#include "polyloom/serialize.hpp"
#include "serialize/format.hpp"
#include "serialize/well_formed.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

void require_intact(bool is_intact) {
  if (is_intact) return;
  throw Error(ErrorKind::General, "this saved kernel is damaged", {.fix = "make the kernel again"});
}

[[noreturn]] void refuse_later_release() {
  throw Error(ErrorKind::Unsupported, "a later release of Polyloom saved this kernel",
              {.fix = "upgrade, or make the kernel again"});
}

class ByteReader {
 public:
  ByteReader(std::string_view bytes, const SerializationHooks& hooks)
      : rest_(bytes), hooks_(hooks) {}

  Program program() {
    Program result;
    read(result.kernels);
    read(result.entrypoints);
    require_intact(rest_.empty());
    return result;
  }

 private:
  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  int64_t number() {
    uint64_t bits = 0;
    for (unsigned shift = 0;; shift += 7) {
      require_intact(!rest_.empty() && shift < 64);
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      bits |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80U) return static_cast<int64_t>((bits >> 1U) ^ (0 - (bits & 1U)));
    }
  }

  /// Each item takes a byte at least.
  size_t length() {
    const auto count = static_cast<size_t>(number());
    require_intact(count <= rest_.size());
    return count;
  }

  /// For each saved field of a struct, its position among the present ones.
  const std::vector<size_t>& saved_fields(std::string_view present) {
    const auto [entry, is_new] = layouts_.try_emplace(present);
    if (!is_new) return entry->second;
    const std::vector<std::string> names = split(present, ',');
    std::vector<size_t>& positions = entry->second;
    for (const std::string& field : split(next<std::string>(), ',')) {
      const auto position =
          static_cast<size_t>(std::find(names.begin(), names.end(), field) - names.begin());
      if (position == names.size()) refuse_later_release();
      require_intact(std::find(positions.begin(), positions.end(), position) == positions.end());
      positions.push_back(position);
    }
    return entry->second;
  }

  template <class T>
  void read(T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      value = static_cast<T>(number());
    } else {
      visit_fields(value, [&](std::string_view names, auto&... fields) {
        for (const size_t wanted : saved_fields(names)) {
          size_t position = 0;
          ((position++ == wanted ? read(fields) : void()), ...);
        }
      });
      if constexpr (requires { saved::is_well_formed(value); })
        require_intact(saved::is_well_formed(value));
    }
  }

  template <class T>
  void read(std::vector<T>& items) {
    for (size_t left = length(); left > 0; --left) items.push_back(next<T>());
  }

  template <class T>
  void read(Table<T>& table) {
    for (size_t left = length(); left > 0; --left) table.put(next<T>());
  }

  static void read(Span& /*span*/) {}
  void read(NameSet& names) { names = NameSet(next<std::vector<Name>>()); }
  void read(std::pair<Name, Expr>& pair) { pair = {next<Name>(), next<Expr>()}; }

  void read(std::optional<bool>& flag) {
    if (const int64_t state = number(); state != 0) flag = state == 2;
  }

  void read(std::string& text) {
    const size_t size = length();
    text = rest_.substr(0, size);
    rest_.remove_prefix(size);
  }

  void read(Name& name) {
    const auto position = next<size_t>();
    if (position == names_.size()) names_.emplace_back(next<std::string>());
    require_intact(position < names_.size());
    name = names_[position];
  }

  template <class Hook>
  auto foreign(const Hook& load) {
    if (!load)
      throw Error(ErrorKind::Unsupported, "loading a client's tag or extension needs a hook");
    auto object = load(next<std::string>());
    require_intact(object != nullptr);
    return object;
  }

  void read(Tag& tag) {
    read(tag.text);
    if (next<bool>()) tag.user = foreign(hooks_.load_tag);
  }

  void read(std::shared_ptr<const Extension>& extension) {
    extension = foreign(hooks_.load_extension);
  }

  template <class T>
  T nested() {
    require_intact(++depth_ <= saved::deepest);
    T value = next<T>();
    --depth_;
    return value;
  }

  void read(DType& type) {
    type = {next<DType::Kind>()};
    if (!type.is_known()) return;
    read(type.bits);
    read(type.lanes);
    if (next<bool>()) type.record = std::make_shared<const Record>(nested<Record>());
    require_intact(saved::is_well_formed(type));
  }

  void read(Affine& value) {
    value = number();
    for (size_t left = length(); left > 0; --left) {
      const int64_t coefficient = number();
      const auto variable = next<Name>();
      if (!variable.empty()) {
        value.add(Affine(variable), coefficient);
        continue;
      }
      const Floor floor{nested<Affine>(), number()};
      require_intact(floor.denominator >= 2);
      value.add(floor_div(floor.numerator, floor.denominator), coefficient);
    }
  }

  void read(Expr& expr) {
    if (!next<bool>()) return;
    ExprNode node{.kind = next<ExprKind>(), .name = next<Name>(), .type = next<DType>()};
    node.integer = number();
    node.real = std::bit_cast<double>(number());
    read(node.inames);
    read(node.tags);
    node.operands = nested<std::vector<Expr>>();
    require_intact(saved::is_well_formed(node));
    expr = Expr(std::move(node));
  }

  std::string_view rest_;
  const SerializationHooks& hooks_;
  std::vector<Name> names_;
  std::map<std::string_view, std::vector<size_t>> layouts_;
  int depth_ = 0;
};

}  // namespace

Program deserialize(std::string_view bytes, const SerializationHooks& hooks) {
  const size_t header_size = saved::with_header("").size();
  require_intact(bytes.size() >= header_size && bytes.starts_with(saved::magic));
  if (bytes[saved::magic.size()] > saved::version) refuse_later_release();
  const std::string_view body = bytes.substr(header_size);
  require_intact(saved::with_header(body) == bytes);
  return ByteReader(body, hooks).program();
}

}  // namespace polyloom
