// The CPU backend's device.

#ifndef GRAFT_BACKENDS_CPU_DEVICE_H_
#define GRAFT_BACKENDS_CPU_DEVICE_H_

#include <memory>

#include "graft/backends/device.h"

namespace graft {

inline constexpr int kMaxCpuThreads = 1024;

// It uses at most that many threads, or with 0 all that the process may use.
std::unique_ptr<Device> OpenCpuDevice(int threads);

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_DEVICE_H_
