// Turns an emulated cubin into code for the CPU.

#ifndef GRAFT_TESTS_EMULATOR_MODULE_H_
#define GRAFT_TESTS_EMULATOR_MODULE_H_

#include <cuda.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/emulator/hardware.h"

namespace graft::emulator {

// The GPU that is emulated is sm_90.
inline constexpr int kCapabilityMajor = 9;
inline constexpr int kCapabilityMinor = 0;

struct Kernel {
  std::string name;
  int max_threads = 0;
  int parameters = 0;
  KernelEntry* entry = nullptr;
  std::shared_ptr<const void> code;  // Keeps `entry` loaded.
};

CUresult LoadKernels(const void* cubin, std::vector<Kernel>& kernels);

}  // namespace graft::emulator

#endif  // GRAFT_TESTS_EMULATOR_MODULE_H_
