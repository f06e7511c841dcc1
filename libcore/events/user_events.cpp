#include "libcore/events/user_events.hpp"

#include <algorithm>
#include <map>

#include "libcore/events/counter.hpp"
#include "libcore/events/machine.hpp"
#include "libcore/system/words.hpp"

namespace mpitally::events {
namespace {

using Fields = std::vector<std::string_view>;

Refusal bad_line(std::string cause) {
  return {Cause::malformed, std::move(cause)};
}

std::size_t comment_in(std::string_view text) {
  return std::min(text.find(" #"), text.find("\t#"));
}

// In a formula # is an operand, and starts no comment.
bool formula_is_next(const Fields& fields) {
  return fields.size() == 3 && upper_case(fields[2]).ends_with("FIX");
}

// A spreadsheet may have saved semicolons or tabs for the commas. What follows the keyword tells.
char separator_of(std::string_view line) {
  line = trim(line);
  const std::size_t first = line.find_first_of(",;\t");
  if (first == std::string_view::npos) return ',';
  const std::string_view rest = trim(line.substr(first));
  return rest.starts_with(',') || rest.starts_with(';') ? rest.front() : '\t';
}

// Separators within quotes belong to the field, and a # that opens a field starts a comment.
Result<Fields> split_fields(std::string_view line) {
  Fields fields;
  const char separator = separator_of(line);
  for (line = trim(line); !line.empty() && (line[0] != '#' || formula_is_next(fields));) {
    std::size_t end = 0;
    if (line[0] == '"' || line[0] == '\'') {
      const std::size_t closing = line.find(line[0], 1);
      if (closing == std::string_view::npos) return bad_line("a quotation mark is not closed");
      fields.push_back(line.substr(1, closing - 1));
      line = line.substr(closing);
      end = line.find(separator);
      if (comment_in(line) < end) break;
    } else {
      end = line.find(separator);
      const std::size_t comment = comment_in(line);
      if (comment < end && !formula_is_next(fields)) end = (line = line.substr(0, comment)).size();
      fields.push_back(trim(line.substr(0, end)));
    }
    line = end < line.size() ? trim(line.substr(end + 1)) : "";
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

std::string* annotation_of(UserEvent& event, std::string_view keyword) {
  if (same_name(keyword, "LDESC")) return &event.long_description;
  if (same_name(keyword, "SDESC")) return &event.short_description;
  return same_name(keyword, "NOTE") ? &event.note : nullptr;
}

std::string chain(std::size_t first, std::size_t count, char sign) {
  std::string text = 'N' + std::to_string(first);
  for (std::size_t index = first + 1; index < count; ++index) {
    text += sign + ('N' + std::to_string(index));
  }
  return text;
}

// The first base counts cycles, which the clock rate turns into seconds.
Result<Formula> per_second(std::size_t bases) {
  if (bases < 2) return bad_line("a rate needs the cycles and then at least one more base event");
  const std::string sum = '(' + chain(1, bases, '+') + ')';
  if (cpu_hertz() > 0) return parse_infix(sum + "*#/N0", bases);
  auto formula = parse_infix(sum, bases);
  if (formula) formula->insert(formula->end(), {{Step::Kind::seconds}, {Step::Kind::divide}});
  return formula;
}

Result<Formula> formula_of(const std::string& type, std::string_view text, std::size_t bases) {
  if (type == "DERIVED_INFIX") return parse_infix(text, bases);
  if (type == "DERIVED_POSTFIX") return parse_postfix(text, bases);
  if (type == "DERIVED_ADD") return parse_infix(chain(0, bases, '+'), bases);
  if (type == "DERIVED_SUB") return parse_infix(chain(0, bases, '-'), bases);
  if (type == "DERIVED_CMPD") return Formula{Step{}};
  if (type == "DERIVED_ADD_PS") return per_second(bases);
  if (type == "DERIVED_PS") {
    return bases == 2 ? per_second(bases) : bad_line("DERIVED_PS takes two base events");
  }
  if (type == "NOT_DERIVED") {
    if (bases == 1) return Formula{Step{}};
    return bad_line("NOT_DERIVED takes one base event");
  }
  return bad_line(in_quotes(type) + " is not a type of formula");
}

Result<UserEvent> parse_definition(const Fields& fields) {
  if (fields.size() < 4) return bad_line("a definition needs a name, a type and a base event");
  UserEvent event{std::string(fields[1]), upper_case(fields[2])};
  if (event.name.empty() || event.name.find_first_of(" \t,;\"'=/{}") != std::string::npos) {
    return bad_line(in_quotes(event.name) + " cannot be the name of an event");
  }
  std::size_t next = 3;
  const std::string_view formula_text = event.type.ends_with("FIX") ? fields[next++] : "";
  for (; next < fields.size() && annotation_of(event, fields[next]) == nullptr; ++next) {
    if (fields[next].empty()) return bad_line("a base event is empty");
    event.bases.emplace_back(fields[next]);
  }
  if (event.bases.empty()) return bad_line("it has no base event");
  if (event.bases.size() > max_counters) {
    return bad_line("it has more than " + std::to_string(max_counters) + " base events");
  }
  for (; next < fields.size(); next += 2) {
    std::string* const annotation = annotation_of(event, fields[next]);
    if (annotation == nullptr) {
      return bad_line(in_quotes(fields[next]) + " stands where LDESC, SDESC or NOTE should");
    }
    if (next + 1 < fields.size()) *annotation = fields[next + 1];
  }
  auto formula = formula_of(event.type, formula_text, event.bases.size());
  if (!formula) return formula.refusal();
  event.formula = std::move(*formula);
  return event;
}

// An event is sound once all of its bases that the file defines are. What is left over is in a
// cycle or rests on one.
void drop_cycles(UserEventFile& file) {
  std::map<std::string, bool> sound;
  for (const UserEvent& event : file.events) sound[upper_case(event.name)] = false;
  const auto is_sound = [&](const std::string& name) {
    const auto found = sound.find(upper_case(name));
    return found == sound.end() || found->second;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (const UserEvent& event : file.events) {
      if (is_sound(event.name) || !std::all_of(event.bases.begin(), event.bases.end(), is_sound)) {
        continue;
      }
      changed = sound[upper_case(event.name)] = true;
    }
  }
  std::erase_if(file.events, [&](const UserEvent& event) {
    if (is_sound(event.name)) return false;
    const auto base = std::find_if_not(event.bases.begin(), event.bases.end(), is_sound);
    file.faults.push_back(
        {event.line, event.name, "its base " + in_quotes(*base) + " leads to a cycle of formulas"});
    return true;
  });
}

std::optional<Refusal> add_definition(const Fields& fields, std::size_t line, UserEventFile& file) {
  auto event = parse_definition(fields);
  if (!event) return event.refusal();
  for (const UserEvent& earlier : file.events) {
    if (same_name(earlier.name, event->name)) {
      return bad_line("line " + std::to_string(earlier.line) + " already defines this event");
    }
  }
  if (file.events.size() == max_user_events) {
    return bad_line("a file holds at most " + std::to_string(max_user_events) + " events");
  }
  event->line = line;
  file.events.push_back(std::move(*event));
  return std::nullopt;
}

}  // namespace

UserEventFile parse_user_events(std::string_view text,
                                const std::function<bool(std::string_view)>& is_this_cpu) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  UserEventFile file;
  if (text.find('\0') != std::string_view::npos) {
    file.faults.push_back({0, "", "it is not plain text; save it as UTF-8"});
    return file;
  }
  const bool has_line_feeds = text.find('\n') != std::string_view::npos;
  bool selected = true;
  bool after_cpu_line = false;  // a run of CPU lines selects for any of them
  std::size_t number = 0;
  for (const std::string_view line : split(text, has_line_feeds ? '\n' : '\r')) {
    ++number;
    const auto fields = split_fields(line);
    if (!fields) file.faults.push_back({number, "", fields.refusal().reason});
    if (!fields || fields->empty()) continue;
    const std::string keyword = upper_case(fields->front());
    if (keyword == "CPU" || keyword.starts_with("CPU ")) {
      const std::string_view pmu =
          fields->size() > 1 ? (*fields)[1] : trim(fields->front().substr(3));
      if (pmu.empty()) file.faults.push_back({number, "", "CPU needs the name of a PMU"});
      selected = (after_cpu_line && selected) || is_this_cpu(pmu);
      after_cpu_line = true;
      continue;
    }
    after_cpu_line = false;
    if (keyword != "EVENT" && keyword != "PRESET") {
      file.faults.push_back(
          {number, "", in_quotes(fields->front()) + " is not CPU, EVENT or PRESET"});
    } else if (const auto fault = selected ? add_definition(*fields, number, file) : std::nullopt) {
      file.faults.push_back(
          {number, std::string(fields->size() > 1 ? (*fields)[1] : ""), fault->reason});
    }
  }
  drop_cycles(file);
  std::stable_sort(file.faults.begin(), file.faults.end(),
                   [](const auto& first, const auto& second) { return first.line < second.line; });
  return file;
}

}  // namespace mpitally::events
