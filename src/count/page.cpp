#include "count/page.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/text.hpp"

namespace polyloom::counting {
namespace {

/// The width of each column; 0 for one without content.
std::vector<size_t> column_widths(const TextTable& table) {
  // One long cell should not push the other rows apart.
  constexpr size_t widest = 64;
  std::vector<size_t> widths(table.headings.size());
  for (size_t column = 0; column < widths.size(); ++column) {
    for (const std::vector<std::string>& row : table.rows) {
      if (row[column].empty()) continue;
      widths[column] = std::max(
          {widths[column], table.headings[column].size(), std::min(row[column].size(), widest)});
    }
  }
  return widths;
}

}  // namespace

std::string escape_markup(std::string_view text) {
  constexpr std::string_view special = "&<>\"'";
  std::string escaped;
  for (const char letter : text) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ' && letter != '\n';
    if (special.find(letter) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      escaped += is_control ? ' ' : letter;
    }
  }
  return escaped;
}

std::string with_unit(double value, std::string_view unit) {
  static constexpr std::array prefixes = {"p", "n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
  constexpr int plain = 4;
  // 999.5 would round to four digits.
  const int thousands =
      value > 0 ? static_cast<int>(std::floor(std::log10(value / 0.9995) / 3)) : 0;
  const int shown = std::clamp(thousands, -plain, static_cast<int>(prefixes.size()) - 1 - plain);
  return fmt::format("{:.3g} {}{}", value / std::pow(1000.0, shown), prefixes.at(shown + plain),
                     unit);
}

std::string Page::text() const {
  std::string text = title + "\n";
  for (const TextTable& table : tables) {
    if (table.rows.empty()) continue;
    const std::vector<size_t> widths = column_widths(table);
    const auto add_line = [&](const std::vector<std::string>& cells) {
      for (size_t column = 0; column < widths.size(); ++column) {
        if (widths[column] == 0) continue;
        text += column == table.number_column
                    ? fmt::format("{:>{}}  ", cells[column], widths[column])
                    : fmt::format("{:<{}}  ", cells[column], widths[column]);
      }
      text.erase(text.find_last_not_of(' ') + 1);
      text += '\n';
    };
    text += '\n';
    add_line(table.headings);
    std::vector<std::string> rules;
    rules.reserve(widths.size());
    for (const size_t width : widths) rules.emplace_back(width, '-');
    add_line(rules);
    for (const std::vector<std::string>& row : table.rows) add_line(row);
  }
  if (!notes.empty()) text += '\n';
  for (const std::string& note : notes) text += "note: " + note + "\n";
  return text;
}

std::string Page::html() const {
  std::string html = fmt::format(
      "<div class=\"tex2jax_ignore mathjax_ignore\">\n<p><b>{}</b></p>\n", escape_markup(title));
  for (const TextTable& table : tables) {
    if (table.rows.empty()) continue;
    const std::vector<size_t> widths = column_widths(table);
    const auto add_row = [&](const std::vector<std::string>& cells, std::string_view tag,
                             std::string_view font) {
      html += "<tr>";
      for (size_t column = 0; column < widths.size(); ++column) {
        if (widths[column] == 0) continue;
        html += fmt::format("<{0} style=\"text-align:{1};padding:2px 10px{2}\">{3}</{0}>", tag,
                            column == table.number_column ? "right" : "left", font,
                            escape_markup(cells[column]));
      }
      html += "</tr>\n";
    };
    html += "<table style=\"margin:0 0 1em 0\">\n<thead>";
    add_row(table.headings, "th", "");
    html += "</thead>\n<tbody>\n";
    for (const std::vector<std::string>& row : table.rows)
      add_row(row, "td", ";font-family:monospace");
    html += "</tbody>\n</table>\n";
  }
  for (const std::string& note : notes)
    html += fmt::format("<p>Note: {}.</p>\n", escape_markup(note));
  return html + "</div>\n";
}

}  // namespace polyloom::counting
