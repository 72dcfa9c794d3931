// Code for a level runs only where all of the level's features are.

#include "graft/backends/cpu/x86_level.h"

#include <vector>

#include "gtest/gtest.h"

namespace graft {
namespace {

#if defined(__x86_64__)

TEST(X86LevelTest, NeedsEachFeature) {
  const struct {
    int level;
    uint32_t X86Features::*word;
    std::vector<int> bits;
  } needs[] = {{2, &X86Features::basic, {0, 9, 13, 19, 20, 23}},
               {2, &X86Features::extended, {0}},
               {3, &X86Features::basic, {12, 22, 27, 28, 29}},
               {3, &X86Features::structured, {3, 5, 8}},
               {3, &X86Features::extended, {5}},
               {3, &X86Features::saved, {1, 2}},
               {4, &X86Features::structured, {16, 17, 28, 30, 31}},
               {4, &X86Features::saved, {5, 6, 7}}};
  for (const auto& [level, word, bits] : needs) {
    for (const int bit : bits) {
      X86Features cpu = {~0U, ~0U, ~0U, ~0U};
      EXPECT_EQ(cpu.Level(), 4);
      cpu.*word ^= 1U << bit;
      EXPECT_EQ(cpu.Level(), level - 1) << "bit " << bit;
    }
  }
}

#if !defined(__clang__) && __GNUC__ >= 12
TEST(X86LevelTest, AgreesWithGccOnThisProcessor) {
  const int level = X86Features::OfThisCpu().Level();
  EXPECT_EQ(level >= 2, __builtin_cpu_supports("x86-64-v2") != 0);
  EXPECT_EQ(level >= 3, __builtin_cpu_supports("x86-64-v3") != 0);
  EXPECT_EQ(level >= 4, __builtin_cpu_supports("x86-64-v4") != 0);
}
#endif

#endif

}  // namespace
}  // namespace graft
