// Fixtures for tests that run programs.
//
//   class SoftmaxTest : public BackendTest {};
//   GRAFT_TEST_ON_ALL_BACKENDS(SoftmaxTest);
//   TEST_P(SoftmaxTest, SumsToOne) { ... Compile(module, options()) ... }
//
// In a program that links graft_backend_testing, CUDA is a real GPU if there is
// one, and otherwise the emulator, which Backend::kAuto then takes too. In a
// build without CUDA, its tests are skipped. The program needs no set-up: run
// it directly, with --gtest_filter='*/cuda' for one backend.

#ifndef GRAFT_TESTS_SUPPORT_BACKENDS_H_
#define GRAFT_TESTS_SUPPORT_BACKENDS_H_

#include <string>

#include "graft/backends/executable.h"
#include "gtest/gtest.h"
#include "tests/emulator/emulator.h"

#define GRAFT_TEST_ON_BACKENDS(Suite, ...)                          \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values(__VA_ARGS__), \
                           ::graft::BackendTest::NameOfParameter)
#define GRAFT_TEST_ON_ALL_BACKENDS(Suite)                     \
  GRAFT_TEST_ON_BACKENDS(Suite, ::graft::Backend::kReference, \
                         ::graft::Backend::kCpu, ::graft::Backend::kCuda)

namespace graft {

// False in a build without CUDA.
bool HasCuda();
// Null on a real GPU, and without CUDA.
Emulator* ActiveEmulator();

// For CUDA alone. A fault that the emulator finds fails the test.
class CudaTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;
};

// For what only the emulator can tell, such as counts of sectors.
class EmulatorTest : public CudaTest {
 protected:
  void SetUp() override;
  static Emulator& emulator() { return *ActiveEmulator(); }
};

class BackendTest : public CudaTest,
                    public testing::WithParamInterface<Backend> {
 public:
  static std::string NameOfParameter(
      const testing::TestParamInfo<Backend>& info);

 protected:
  void SetUp() override;
  static Backend backend() { return GetParam(); }
  static CompileOptions options() { return {.backend = backend()}; }
};

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_BACKENDS_H_
