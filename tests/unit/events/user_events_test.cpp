#include <gtest/gtest.h>

#include <random>

#include "libcore/events/catalogue.hpp"
#include "libcore/events/machine.hpp"

namespace mpitally::events {
namespace {

// The value of a definition over 12 page faults, 5 minor faults and 2 major faults.
long double value_of(const std::string& type_and_formula) {
  const Catalogue catalogue("f",
                            "EVENT,X," + type_and_formula + ",faults,minor-faults,major-faults");
  const auto definition = catalogue.find("x");
  EXPECT_TRUE(definition) << definition.refusal().reason;
  return compute(definition->formula, std::vector<long double>{12, 5, 2}, 1).value_or(-1);
}

TEST(UserEvents, HaveEveryTypeOfFormula) {
  EXPECT_EQ(value_of("DERIVED_ADD"), 19);
  EXPECT_EQ(value_of("derived_sub"), 5);
  EXPECT_EQ(value_of("DERIVED_CMPD"), 12);
  EXPECT_EQ(value_of("DERIVED_POSTFIX,N0|N1|3|*|+|N2|/|"), 13.5);
  EXPECT_EQ(value_of("DERIVED_INFIX,N0 - N1 - N2 * (N1 + 1) / 4"), 4);
  EXPECT_EQ(value_of("DERIVED_INFIX,N0/(N2-2)"), -1);
  const double per_cycle = cpu_hertz() > 0 ? cpu_hertz() / 12 : 1;
  EXPECT_DOUBLE_EQ(static_cast<double>(value_of("DERIVED_ADD_PS")), 7 * per_cycle);
  const auto rate = Catalogue("f", "EVENT,X,DERIVED_PS,cycles,faults").find("X");
  const auto faults_a_second = compute(rate->formula, std::vector<long double>{12, 5}, 1);
  EXPECT_DOUBLE_EQ(static_cast<double>(faults_a_second.value()), 5 * per_cycle);
}

TEST(UserEvents, AreReadAsEditorsWriteThem) {
  const UserEventFile file = parse_user_events(
      "\xef\xbb\xbf# a comment\r\n\r\ncpu,other\r\nCPU,this\r\n"
      " event , A , not_derived , faults , ldesc , \"one, two\" , NOTE,n # remark\r\n"
      "CPU,other\r\nEVENT,B,NOT_DERIVED,faults\r\n",
      [](std::string_view pmu) { return pmu == "this"; });
  EXPECT_TRUE(file.faults.empty());
  ASSERT_EQ(file.events.size(), 1U);
  EXPECT_EQ(file.events[0].bases, std::vector<std::string>{"faults"});
  EXPECT_EQ(file.events[0].long_description, "one, two");
  EXPECT_EQ(file.events[0].note, "n");
}

TEST(UserEvents, MayEndInACommentAfterAnyField) {
  for (const char* line :
       {"EVENT,A,NOT_DERIVED,faults # one, two", "EVENT,A,NOT_DERIVED,faults\t# one",
        "EVENT,A,NOT_DERIVED,\"faults\" # one, two", "# one\rEVENT,A,NOT_DERIVED,faults,,\r"}) {
    const Catalogue catalogue("f", line);
    EXPECT_EQ(catalogue.faults(), std::vector<std::string>()) << line;
    EXPECT_TRUE(catalogue.find("A")) << line;
  }
}

TEST(UserEvents, MayHaveASpreadsheetsSeparators) {
  for (const char* line : {"EVENT;A;DERIVED_ADD;faults;cs;LDESC;\"a, b; c\";;",
                           "\"EVENT\"\tA\tDERIVED_ADD\tfaults\tcs\tLDESC\ta, b; c\t\t",
                           "\tEVENT\t, A\t, DERIVED_ADD,\tfaults,cs,LDESC,'a, b; c'"}) {
    const UserEventFile file = parse_user_events(line, [](std::string_view) { return true; });
    ASSERT_EQ(file.events.size(), 1U) << line;
    EXPECT_EQ(file.events[0].bases, (std::vector<std::string>{"faults", "cs"})) << line;
    EXPECT_EQ(file.events[0].long_description, "a, b; c") << line;
  }
}

TEST(UserEvents, AWrongFileGetsAShortAnswer) {
  using Lines = std::vector<std::string>;
  EXPECT_EQ(Catalogue("f", std::string_view("\xff\xfe#\0\n\0", 6)).faults(),
            Lines{"f: it is not plain text; save it as UTF-8"});
  EXPECT_EQ(Catalogue::from_file("/dev/zero").faults(),
            Lines{"/dev/zero: it must be smaller than 1 MiB"});
  EXPECT_EQ(Catalogue::from_file("/").faults(), Lines{"/: Is a directory"});
  std::string prose;
  for (int line = 0; line < 500; ++line) prose += "words\n";
  EXPECT_EQ(Catalogue("f", prose).faults().back(), "f: and 480 more bad lines");
}

TEST(UserEvents, BadLinesAreNamedAndGoodOnesLoad) {
  const Catalogue catalogue("f",
                            "EVENT,A,DERIVED_ADD,B,faults\n"
                            "EVENT,B,NOT_DERIVED,A\n"
                            "EVENT,GOOD,NOT_DERIVED,faults\n"
                            "EVENT,C,DERIVED_INFIX,N0+N1,faults\n"
                            "EVENT,D,DERIVED_MUL,faults\n"
                            "EVENT,good,NOT_DERIVED,cs\n"
                            "EVENT,E,NOT_DERIVED,page-falts\n");
  const std::vector<std::string> expected{
      "f:1: its base 'B' leads to a cycle of formulas",
      "f:2: its base 'A' leads to a cycle of formulas",
      "f:4: the formula uses 'N1', but the base events number 1",
      "f:5: 'DERIVED_MUL' is not a type of formula", "f:6: line 3 already defines this event"};
  EXPECT_EQ(catalogue.faults(), expected);
  EXPECT_TRUE(catalogue.find("GOOD"));
  EXPECT_EQ(catalogue.find("A").refusal().reason, expected[0]);
  EXPECT_EQ(catalogue.find("E").refusal().reason,
            "f:7: 'page-falts': unknown event; the nearest name is page-faults");
}

TEST(UserEvents, ThatDoubleAtEveryLineAreRefusedQuickly) {
  std::string text = "EVENT,E0,NOT_DERIVED,faults\n";
  for (int line = 1; line < 1000; ++line) {
    const std::string before = 'E' + std::to_string(line - 1);
    text.append("EVENT,E" + std::to_string(line) + ",DERIVED_ADD,").append(before);
    text.append(",").append(before).append("\n");
  }
  EXPECT_EQ(Catalogue("f", text).find("E999").refusal().cause, Cause::limit);
}

TEST(Formulas, KeepTheirValueThroughBothNotations) {
  const std::vector<std::string> names{"N0", "N1"};
  const std::vector<long double> inputs{8, 2};
  const std::vector<std::string> tokens{"N0", "N1", "4", "+", "-", "*", "/", "(", ")"};
  std::mt19937 random(1);
  int parsed = 0;
  for (int attempt = 0; attempt < 100'000; ++attempt) {
    std::string text;
    for (auto left = random() % 10; left > 0; --left)
      text += tokens[random() % tokens.size()] + ' ';
    const auto formula = parse_infix(text, 2);
    if (!formula) continue;
    ++parsed;
    const auto value = compute(*formula, inputs, 0);
    EXPECT_EQ(compute(*parse_infix(infix_text(*formula, names), 2), inputs, 0), value) << text;
    EXPECT_EQ(compute(*parse_postfix(postfix_text(*formula), 2), inputs, 0), value) << text;
  }
  EXPECT_GT(parsed, 1000);
}

}  // namespace
}  // namespace mpitally::events
