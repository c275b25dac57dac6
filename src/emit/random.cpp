// Philox with 10 rounds and Threefry with 20, from Salmon, Moraes, Dror and Shaw, "Parallel random
// numbers: as easy as 1, 2, 3" (2011).

#include "emit/random.hpp"

#include <cmath>

#include "support/text.hpp"

namespace polyloom {
namespace {

/// Writes the rounds, on the words x0, x1, ... of the counter and k0, k1, ... of the key.
class Rounds {
 public:
  Rounds(const DType& counter, Library& library, ExprPrinter& printer)
      : word_(counter.element()),
        count_(counter.lanes),
        is_wide_(counter.bits == 64),
        library_(library),
        printer_(printer) {}

  [[nodiscard]] std::string philox() {
    using Pair = std::array<uint64_t, 2>;
    Pair multipliers =
        is_wide_ ? Pair{0xD2E7470EE14C6C93, 0xCA5A826395121157} : Pair{0xD2511F53, 0xCD9E8D57};
    if (count_ == 2) multipliers[0] = is_wide_ ? 0xD2B74407B1CE6E93 : 0xD256D193;
    const Pair steps =
        is_wide_ ? Pair{0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B} : Pair{0x9E3779B9, 0xBB67AE85};
    const int pairs = count_ / 2;
    std::string text = "  for (int round = 0; round < 10; ++round) {\n";
    for (int i = 0; i < pairs; ++i) {
      const std::string factor = constant(multipliers.at(i));
      const std::string x = fmt::format("x{}", 2 * i);
      text +=
          fmt::format("    const {0} high{1} = {2}, low{1} = {3} * {4};\n", library_.type(word_), i,
                      library_.call("mul_hi", word_, {factor, x}), factor, x);
    }
    for (int i = 0; i < pairs; ++i) {
      text +=
          fmt::format("    x{0} = high{2} ^ x{1} ^ k{3};\n    x{1} = low{2};\n    k{3} += {4};\n",
                      2 * i, 2 * i + 1, pairs - 1 - i, i, constant(steps.at(i)));
    }
    return text + "  }\n";
  }

  [[nodiscard]] std::string threefry() {
    std::string text = fmt::format("  const {} k{} = {}", library_.type(word_), count_,
                                   constant(is_wide_ ? 0x1BD11BDAA9FC1A22 : 0x1BD11BDA));
    for (int i = 0; i < count_; ++i) text += fmt::format(" ^ k{}", i);
    text += ";\n" + inject_key(0);
    for (int round = 0; round < 20; ++round) {
      for (int i = 0; i < count_ / 2; ++i) {
        const int other = count_ == 4 && round % 2 == 1 ? 3 - 2 * i : 2 * i + 1;
        const int turn = rotation(round % 8, i);
        text += fmt::format("  x{0} += x{1}; x{1} = (x{1} << {2} | x{1} >> {3}) ^ x{0};\n", 2 * i,
                            other, turn, word_.bits - turn);
      }
      if (round % 4 == 3) text += inject_key(round / 4 + 1);
    }
    return text;
  }

 private:
  [[nodiscard]] std::string constant(uint64_t value) {
    return printer_.value(Expr::integer(static_cast<int64_t>(value), word_));
  }

  [[nodiscard]] std::string inject_key(int times) const {
    std::string text = " ";
    for (int i = 0; i < count_; ++i)
      text += fmt::format(" x{} += k{};", i, (times + i) % (count_ + 1));
    return text + fmt::format(" x{} += {};\n", count_ - 1, times);
  }

  [[nodiscard]] int rotation(int round, int pair) const {
    using Row = std::array<int, 8>;
    static constexpr std::array<Row, 6> rows = {{
        {13, 15, 26, 6, 17, 29, 16, 24},  // 2x32
        {10, 11, 13, 23, 6, 17, 25, 18},  // 4x32
        {26, 21, 27, 5, 20, 11, 10, 20},
        {16, 42, 12, 31, 16, 32, 24, 21},  // 2x64
        {14, 52, 23, 5, 25, 46, 58, 32},   // 4x64
        {16, 57, 40, 37, 33, 12, 22, 32},
    }};
    return rows.at((is_wide_ ? 3 : 0) + (count_ == 4 ? 1 + pair : 0)).at(round);
  }

  DType word_;
  int count_;
  bool is_wide_;
  Library& library_;
  ExprPrinter& printer_;
};

/// Declares each lane of the parameter `vector` as `vector` followed by its number.
std::string unpack_words(const char* vector, const DType& type, Library& library,
                         ExprPrinter& printer) {
  std::vector<std::string> words;
  for (int lane = 0; lane < type.lanes; ++lane) {
    words.push_back(fmt::format("{}{} = {}", vector, lane,
                                printer.value(lane_of(verbatim(vector, type), lane))));
  }
  return fmt::format("  {} {};\n", library.type(type.element()), join(words, ", "));
}

Expr packed_words(const DType& word, const DType& result) {
  const DType type = result.element();
  std::vector<Expr> lanes;
  for (int lane = 0; lane < result.lanes; ++lane) {
    Expr number = converted(verbatim(fmt::format("x{}", lane), word), type);
    if (type.is_float()) {
      const Expr scale = Expr::real(std::ldexp(1.0, -word.bits), type);
      // The largest words round up to 1.
      const Expr below_one = Expr::real(1 - (type.bits == 32 ? 0x1p-24 : 0x1p-53), type);
      number = Expr::make(ExprKind::Minimum,
                          {Expr::make(ExprKind::Product, {number, scale}, type), below_one}, type);
    }
    lanes.push_back(number);
  }
  return Expr::make(ExprKind::Lanes, std::move(lanes), result);
}

}  // namespace

std::string random_function(const Builtin& generator, Library& library, ExprPrinter& printer) {
  const std::string& stem = generator.name.str();
  return library.define(stem, stem, [&](const std::string& name) {
    Rounds rounds(generator.type, library, printer);
    std::string text = library.type(generator.result) + " " + name;
    text += "(" + library.type(generator.type) + " x, ";
    text += library.type(generator.key) + " k) {\n";
    text += unpack_words("x", generator.type, library, printer);
    text += unpack_words("k", generator.key, library, printer);
    text += stem.starts_with("philox") ? rounds.philox() : rounds.threefry();
    const Expr result = packed_words(generator.type.element(), generator.result);
    return text + "  return " + printer.value(result) + ";\n}";
  });
}

std::string next_counter_function(const DType& counter, Library& library, ExprPrinter& printer) {
  const std::string stem = "next_" + to_string(counter);
  return library.define(stem, stem, [&](const std::string& name) {
    std::string text = fmt::format("{0} {1}({0} x) {{\n", library.type(counter), name);
    text += unpack_words("x", counter, library, printer) + " ";
    for (int lane = 0; lane + 1 < counter.lanes; ++lane)
      text += fmt::format(" if (++x{} == 0)", lane);
    return text + fmt::format(" ++x{};\n  return {};\n}}", counter.lanes - 1,
                              printer.value(packed_words(counter.element(), counter)));
  });
}

}  // namespace polyloom
