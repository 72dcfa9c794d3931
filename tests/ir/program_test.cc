#include "graft/ir/formats/program.h"

#include <string>

#include "graft/ir/formats/json.h"
#include "graft/ir/formats/text.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";

TEST(ParseProgram, TellsTheFormsApartByContent) {
  const std::string stablehlo = R"(// func @main
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = stablehlo.abs %x : tensor<2xf32>
      return %y : tensor<2xf32>
    })";
  ASSERT_OK_AND_ASSIGN(const Module module, ParseProgram(stablehlo));
  ASSERT_OK_AND_ASSIGN(const std::string json, PrintJson(module));
  const std::string text = "// module {\r\n" + PrintText(module);
  for (const std::string& form : {stablehlo, json, text}) {
    ASSERT_OK_AND_ASSIGN(
        const Module read,
        ParseProgram(absl::StrCat(kByteOrderMark, "\r\n", form), "any.name"));
    EXPECT_TRUE(read.main().outputs()[0].DefinedBy(Opcode::kAbs)) << form;
  }
  EXPECT_OK(ParseProgram("/*/ module\n*/ // A\n/**/" + json));
}

TEST(ParseProgram, SaysWhatElseAFileIs) {
  EXPECT_TRUE(FailsWith(ParseProgram(" // A", "f"), "f: the file holds no"));
  EXPECT_TRUE(FailsWith(ParseProgram("\xFF\xFEm"), "save it as UTF-8"));
  EXPECT_TRUE(FailsWith(ParseProgram("ML\xEFR"), "bytecode"));
  EXPECT_TRUE(FailsWith(ParseProgram("HloModule f"), "HLO text"));
  EXPECT_TRUE(FailsWith(ParseProgram("import jax"), "not a program"));
}

TEST(ReadProgram, RefusesAnEndlessFileByItsStart) {
  EXPECT_TRUE(FailsWith(ReadProgram("/dev/zero"), "/dev/zero: not a program"));
}

TEST(ReadProgram, ReadsOnIfItsStartIsNotEnoughToJudge) {
  const ScratchFolder folder;
  for (int cut = -1; cut < 20; ++cut) {
    const std::string comment =
        "//" + std::string((1 << 16) - 3 - cut, '-') + "\n";
    EXPECT_OK(ReadProgram(
        folder.Write("f", comment + "func.func @main() {\nreturn\n}")));
  }
}

}  // namespace
}  // namespace graft
