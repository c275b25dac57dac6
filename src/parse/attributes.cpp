#include "parse/attributes.hpp"

#include <algorithm>
#include <limits>

#include "ir/transfer.hpp"
#include "parse/match.hpp"
#include "support/text.hpp"

namespace polyloom::syntax {
namespace {

class AttributeParser {
 public:
  AttributeParser(Lexer& lexer, ExprParser& expressions, StatementDraft& draft)
      : lexer_(lexer), expressions_(expressions), draft_(draft), statement_(draft.statement) {}

  void attribute() {
    const Token token = lexer_.peek();
    const Name key = lexer_.name("an attribute such as 'id'");
    if (token.text == "atomic") return atomicity();
    static const std::vector<Name> keys{
        "id",           "id_prefix", "dep",           "dep_query", "nosync", "nosync_query",
        "no_sync_with", "inames",    "dup",           "priority",  "if",     "tags",
        "groups",       "conflicts", "conflicts_grp", "mem_kind",  "atomic", "transfer"};
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) {
      lexer_.fail_at(token, fmt::format("unknown attribute '{}'", key), suggest(key, keys));
    }
    lexer_.expect("=");
    if (!ordering(token.text)) property(token);
  }

 private:
  /// Calls `item` for each entry of a list joined by ':', which may be empty.
  template <class Item>
  void each(Item&& item) {
    while (!lexer_.at(",") && !lexer_.at("}")) {
      item();
      if (!lexer_.accept(":")) break;
    }
  }

  void add_patterns(NameSet& set, std::string_view what) {
    std::vector<Name> names = set.list();
    each([&] { names.emplace_back(lexer_.pattern(what)); });
    set = NameSet(std::move(names));
  }

  Scope scope() {
    if (lexer_.accept("local")) return Scope::Local;
    if (lexer_.accept("global")) return Scope::Global;
    if (!lexer_.accept("any")) lexer_.fail_expected("'local', 'global' or 'any'");
    return Scope::Any;
  }

  Scope optional_scope() { return lexer_.accept("@") ? scope() : Scope::Any; }

  Name id() {
    const Token token = lexer_.peek();
    const std::string_view text = lexer_.pattern("an id");
    if (is_glob(text)) lexer_.fail_at(token, "an id cannot hold a wildcard");
    return text;
  }

  void atomicity() {
    statement_.atomicity = Atomicity::Update;
    if (!lexer_.accept("=")) return;
    lexer_.expect("init");
    statement_.atomicity = Atomicity::Init;
  }

  bool ordering(std::string_view key) {
    if (key == "dep") {
      if (lexer_.accept("*")) statement_.dependencies_are_final = true;
      add_patterns(statement_.depends_on, "a statement's id");
    } else if (key == "dep_query") {
      draft_.dependency_queries.push_back(read_match(lexer_));
    } else if (key == "nosync" || key == "no_sync_with") {
      each([&] {
        statement_.no_sync_with.push_back({lexer_.pattern("a statement's id"), optional_scope()});
      });
    } else if (key == "nosync_query") {
      Match match = read_match(lexer_);
      draft_.no_sync_queries.emplace_back(std::move(match), optional_scope());
    } else if (key == "groups") {
      add_patterns(statement_.groups, "a group");
    } else if (key == "conflicts" || key == "conflicts_grp") {
      add_patterns(statement_.conflicts_with_groups, "a group");
    } else if (key == "priority") {
      constexpr int64_t highest = std::numeric_limits<int>::max();
      statement_.priority = static_cast<int>(std::clamp(lexer_.integer(), -highest, highest));
    } else {
      return false;
    }
    return true;
  }

  void property(const Token& key) {
    if (key.text == "id") {
      statement_.name = id();
    } else if (key.text == "id_prefix") {
      draft_.id_prefix = id();
    } else if (key.text == "inames") {
      draft_.inames_are_final = !lexer_.accept("+");
      if (draft_.inames_are_final) statement_.within = {};
      add_patterns(statement_.within, "an iname");
    } else if (key.text == "dup") {
      each([&] {
        const Name old = lexer_.name("an iname");
        draft_.duplicated_inames.emplace_back(old,
                                              lexer_.accept("->") ? lexer_.name("a name") : Name());
      });
    } else if (key.text == "if") {
      each([&] { statement_.predicates.push_back(expressions_.expression()); });
    } else if (key.text == "tags") {
      each([&] { statement_.tags.push_back({std::string(lexer_.pattern("a tag"))}); });
    } else if (key.text == "transfer") {
      const auto transfer = find_transfer(lexer_.peek().text);
      if (!transfer) lexer_.fail_expected(transfer_choices);
      lexer_.next();
      statement_.transfer = *transfer;
    } else if (statement_.kind == Statement::Kind::Barrier) {
      statement_.barrier_memory = scope();
    } else {
      lexer_.fail_at(key, "only a barrier has a 'mem_kind'");
    }
  }

  Lexer& lexer_;
  ExprParser& expressions_;
  StatementDraft& draft_;
  Statement& statement_;
};

}  // namespace

void read_attributes(Lexer& lexer, ExprParser& expressions, StatementDraft& draft) {
  const Token open = lexer.expect("{");
  AttributeParser parser(lexer, expressions, draft);
  while (!lexer.at("}")) {
    parser.attribute();
    if (!lexer.accept(",")) break;
  }
  lexer.close(open);
}

}  // namespace polyloom::syntax
