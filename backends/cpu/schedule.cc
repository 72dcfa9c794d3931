#include "graft/backends/cpu/schedule.h"

namespace graft {

Target CpuTarget() { return {.name = "cpu"}; }

}  // namespace graft
