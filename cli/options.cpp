#include "cli/options.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/lexical_cast.hpp>
#include <boost/program_options.hpp>
#include <cmath>
#include <iostream>

namespace mpitally::cli {

namespace po = boost::program_options;

namespace {

// "--output", of "output,o".
std::string long_name(std::string_view names) {
  return "--" + std::string(names.substr(0, names.find(',')));
}

}  // namespace

struct Options::State {
  std::string usage;
  std::string about;
  std::string example;
  po::options_description described{"Options", 100};
  std::vector<std::pair<std::string, std::string*>> operands;
  std::pair<std::string, std::vector<std::string>*> further_operands;
  std::vector<std::string>* command = nullptr;
  std::vector<std::string> other_formats;  // than the default

  void warn_of_misleading_name(const po::variables_map& given) const {
    if (given.count("output") == 0 || given.count("format") != 0) return;
    const auto& file = given["output"].as<std::string>();
    for (const std::string& format : other_formats) {
      if (boost::iends_with(file, "." + format)) {
        std::cerr << "mpitally: warning: A file's name does not choose its form. Add --format "
                  << format << " for that.\n";
      }
    }
  }

  bool takes_next_word(const std::string& word) const {
    const std::string name = word.starts_with("--") ? word.substr(2) : word;
    const po::option_description* option = described.find_nothrow(name, false);
    return option != nullptr && option->semantic()->min_tokens() > 0;
  }

  // Where our options end and the command, whose options are its own, begins.
  Arguments::const_iterator find_command(const Arguments& words) const {
    if (command == nullptr) return words.end();
    auto word = words.begin();
    for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word) {
      if (takes_next_word(*word) && word + 1 != words.end()) ++word;
    }
    return word;
  }

  void bind_operands(std::vector<std::string> words) const {
    for (const auto& [placeholder, value] : operands) {
      if (words.empty()) throw UsageError(placeholder + " is missing");
      *value = words.front();
      words.erase(words.begin());
    }
    if (further_operands.second != nullptr) {
      if (words.empty()) throw UsageError(further_operands.first + " is missing");
      *further_operands.second = std::move(words);
    } else if (!words.empty()) {
      throw UsageError("unexpected argument '" + words.front() + "' (the form is '" + usage + "')");
    }
  }
};

Options::Options(std::string usage, std::string about, std::string example)
    : state_(new State{std::move(usage), std::move(about), std::move(example)}) {
  state_->described.add_options()("help,h", "print this help");
}

Options::~Options() = default;

Options& Options::flag(const char* names, bool& value, const char* help) {
  state_->described.add_options()(names, po::bool_switch(&value), help);
  return *this;
}

template <class Value>
Options& Options::value(const char* names, const char* placeholder, Value& value,
                        const char* help) {
  if constexpr (std::is_arithmetic_v<Value>) {
    const auto read = [&value, name = long_name(names)](const std::string& given) {
      if (boost::conversion::try_lexical_convert(given, value) && std::isfinite(value)) return;
      throw UsageError(name + " is '" + given + "' but must be a " +
                       (std::is_integral_v<Value> ? "whole number" : "number"));
    };
    auto* semantic = po::value<std::string>()->value_name(placeholder)->notifier(read);
    state_->described.add_options()(names, semantic, help);
  } else {
    auto* semantic = po::value(&value)->value_name(placeholder);
    if constexpr (std::is_same_v<Value, std::vector<std::string>>) semantic->multitoken();
    state_->described.add_options()(names, semantic, help);
  }
  return *this;
}

template Options& Options::value(const char*, const char*, std::string&, const char*);
template Options& Options::value(const char*, const char*, int&, const char*);
template Options& Options::value(const char*, const char*, double&, const char*);
template Options& Options::value(const char*, const char*, std::vector<std::string>&, const char*);

Options& Options::choice(const char* names, std::vector<std::string> choices, std::string& value,
                         const char* help) {
  std::string listed;
  for (const std::string& choice : choices) listed += (listed.empty() ? "" : ", ") + choice;
  const std::string name = long_name(names);
  if (name == "--format")
    std::ranges::remove_copy(choices, std::back_inserter(state_->other_formats), value);
  const auto check = [choices = std::move(choices), listed, name](const std::string& given) {
    if (std::find(choices.begin(), choices.end(), given) == choices.end()) {
      throw UsageError(name + " takes one of " + listed + ", not '" + given + "'");
    }
  };
  const std::string text =
      help + (": " + listed) + (value.empty() ? "" : " (default: " + value + ")");
  state_->described.add_options()(names, po::value(&value)->value_name("NAME")->notifier(check),
                                  text.c_str());
  return *this;
}

Options& Options::operand(const char* placeholder, std::string& value) {
  state_->operands.emplace_back(placeholder, &value);
  return *this;
}

Options& Options::operands(const char* placeholder, std::vector<std::string>& values) {
  state_->further_operands = {placeholder, &values};
  return *this;
}

Options& Options::command(std::vector<std::string>& words) {
  state_->command = &words;
  return *this;
}

bool Options::parse(const Arguments& arguments) {
  try {
    // No abbreviations: a later option could make one that scripts rely on ambiguous.
    const auto style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    const auto own_end = state_->find_command(arguments);
    if (state_->command != nullptr && own_end != arguments.end()) {
      state_->command->assign(own_end + (*own_end == "--" ? 1 : 0), arguments.end());
    }
    const po::parsed_options parsed = po::command_line_parser(Arguments(arguments.begin(), own_end))
                                          .options(state_->described)
                                          .style(style)
                                          .run();
    po::variables_map given;
    po::store(parsed, given);
    if (given.count("help") != 0) {
      std::cout << "Usage: " << state_->usage << "\n\n"
                << state_->about << "\n\n"
                << state_->described << "\nExample:\n  " << state_->example << '\n';
      return false;
    }
    po::notify(given);
    state_->bind_operands(po::collect_unrecognized(parsed.options, po::include_positional));
    state_->warn_of_misleading_name(given);
    return true;
  } catch (const po::error& error) {
    throw UsageError(error.what());
  }
}

}  // namespace mpitally::cli
